"""Made-up Claude Code transcripts, with replies, tool calls and usage."""

import json

# Built here, so that no scanner takes this file for a leak.
TOKEN = "ghp_" + "Zx81Qm4Lw0Vb7Tn2Kc9Hs5Jd3Fg6Ry1Pa8Ue"


class Talk:
    def __init__(self, machine, session="talk", **fields):
        self.machine, self.session, self.fields, self.lines = machine, session, fields, []

    def add(self, kind, message, **fields):
        number = len(self.lines)
        line = {"type": kind, "uuid": f"{self.session}-{number}", "cwd": "/work/shop"}
        line["parentUuid"] = self.lines[-1]["uuid"] if self.lines else None
        line["timestamp"] = f"2026-04-01T08:{number // 60:02}:{number % 60:02}Z"
        self.lines.append({**line, **self.fields, **fields, "message": {"role": kind, **message}})
        return self

    def prompt(self, text):
        return self.add("user", {"content": text})

    def answer(self, part):
        name, usage = f"{self.session}-{len(self.lines)}", {"input_tokens": 10, "output_tokens": 7}
        message = {"id": f"msg-{name}", "model": "model-one", "content": [part], "usage": usage}
        return self.add("assistant", message, requestId=f"req-{name}")

    def reply(self, text):
        return self.answer({"type": "text", "text": text})

    def think(self, text):
        return self.answer({"type": "thinking", "thinking": text})

    def call(self, name, arguments, output, is_error=False, **fields):
        call = f"call-{self.session}-{len(self.lines)}"
        self.answer({"type": "tool_use", "id": call, "name": name, "input": arguments})
        result = {"type": "tool_result", "tool_use_id": call, "content": output}
        return self.add("user", {"content": [{**result, "is_error": is_error}]}, **fields)

    def edit(self, path, old, new):
        arguments = {"file_path": f"/work/shop/{path}", "old_string": old, "new_string": new}
        return self.call("Edit", arguments, "The file has been updated.")

    def save(self):
        text = "".join(json.dumps(line) + "\n" for line in self.lines)
        self.machine.write(f".claude/projects/p/{self.session}.jsonl", text)
        self.machine.run("capture")
        return self.machine


def shop_talk(machine):
    """Session `talk`, which has one of everything."""
    helper = Talk(machine, "talk/subagents/agent-a1", isSidechain=True, agentId="a1")
    helper.prompt("Look for other floats").reply("Refunds use floats too.").save()
    talk = Talk(machine).prompt("Fix the rounding at checkout").think("Perhaps a float.")
    talk.reply("I will look.").call("Bash", {"command": "make test"}, "3 tests failed", True)
    talk.edit("cart.py", "total = 0.0\n", "total = 0\ncents = True\n")
    task = {"description": "Find floats", "prompt": "Look for other floats"}
    talk.call("Task", task, "Found some.", toolUseResult={"agentId": "a1"})
    talk.prompt(f"No, never use floats. The token is {TOKEN}")
    return talk.reply("Totals are now **whole cents**.").save()
