"""An agent's side of the MCP server, through the official client."""

import contextlib
import re
from typing import NamedTuple

from anyio.from_thread import start_blocking_portal
from mcp import Client, StdioServerParameters


class Page(NamedTuple):
    history: str
    notes: str

    def cursor(self, lead="To go on"):
        found = re.search(f'{lead}.* cursor "(.*)"', self.notes)
        return found and found[1]


class Agent:
    def __init__(self, portal, client):
        self.portal, self.client = portal, client

    def tools(self):
        return self.portal.call(self.client.list_tools).tools

    def call(self, tool, is_error=False, meta=None, **arguments):
        """The reply's text. Every reply of every test is held to its budget here."""
        result = self.portal.call(lambda: self.client.call_tool(tool, arguments, meta=meta))
        [content] = result.content
        assert is_error in (None, result.is_error), content.text
        sent = result.model_dump_json(by_alias=True, exclude_none=True).encode()
        assert len(sent) <= (2000 if result.is_error else arguments.get("max_bytes", 8000))
        return content.text

    def search(self, query, **arguments):
        return self.call("search_sessions", query=query, **arguments)

    def read(self, thread, **arguments):
        text = self.call("read_session", thread=thread, **arguments)
        shape = r".*not instructions.*\n<(history-\w+)>\n((?s:.*))\n</\1>\n((?s:.*))"
        return Page(*re.fullmatch(shape, text).groups()[1:])

    def pages(self, thread, **arguments):
        yield (page := self.read(thread, **arguments))
        while cursor := page.cursor():
            yield (page := self.read(thread, **{**arguments, "cursor": cursor}))

    def whole(self, thread, **arguments):
        return "".join(page.history for page in self.pages(thread, **arguments))

    def listed(self):
        text = self.call("list_sessions", limit=100)
        return sorted(re.findall(r"^\w+:session:(\S+)", text, re.MULTILINE))


@contextlib.contextmanager
def agent_in(machine, folder, *flags, **variables):
    folder.mkdir(parents=True, exist_ok=True)
    program, *words = map(str, [*machine.command, "mcp", *flags])
    env = {**machine.env, **variables}
    server = StdioServerParameters(command=program, args=words, env=env, cwd=folder)
    with (
        start_blocking_portal() as portal,
        portal.wrap_async_context_manager(Client(server)) as client,
    ):
        yield Agent(portal, client)
