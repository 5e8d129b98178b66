"""The HTML export, in a real browser."""

import shutil

import pytest
from conftest import SHARED, missing
from playwright.sync_api import sync_playwright
from talks import Talk, shop_talk

QUIET = ["--disable-quic", "--disable-background-networking", "--disable-component-update"]
HOSTILE = """<script>document.title = "ran"</script>

</style></pre></details></main><img src="https://remote.example/a.png" onerror="alert(1)">

Then <iframe src="https://remote.example"></iframe> ![logo](https://remote.example/b.png)
[one](javascript:alert(1)) [two](JaVa&#83;cript:alert(2)) <javascript:alert(3)> [three][far]
[four](data:text/html,x) [five](//remote.example) [six](</a" onclick="alert(4)>)
[manual](https://docs.example/?a="onfocus=alert(5)) <ann@mail.example> \u202eexe.txt &#x2066;

[far]: file:///etc/passwd

```"><script>alert(6)</script>
code
```

| left | right |
|:--|--:|
| <b>a</b> | 1 |
"""


@pytest.fixture(scope="module")
def browser():
    chromium = shutil.which("chromium") or shutil.which("chromium-browser") or missing("chromium")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=chromium, args=QUIET)


@pytest.fixture
def visit(browser, desk):
    """Opens a thread's page. It must ask for nothing, and break no rule of its own policy."""
    context, events, opened = browser.new_context(offline=True), [], []
    context.on("request", lambda request: events.append(request.url))
    context.on("console", lambda message: events.append(message.text))
    context.on("dialog", lambda dialog: (events.append("dialog"), dialog.dismiss()))

    def open_page(thread):
        path = desk.home / f"page-{len(opened)}.html"
        desk.run("export", thread, "--output", path)
        opened.append(path.as_uri())
        page = context.new_page()
        page.goto(path.as_uri())
        return page

    yield open_page
    context.close()
    assert events == opened


def open_every_fold(page):
    page.evaluate("document.querySelectorAll('details').forEach(fold => fold.open = true)")


def test_the_page_has_a_header_and_folds_that_open(desk, visit):
    shop_talk(desk)
    page = visit("talk")
    assert page.title() == "Fix the rounding at checkout"
    for fact in ("/work/shop", "model-one", "2026-04-01", "70 in, 49 out", "cart.py"):
        assert fact in page.inner_text("header")
    assert page.inner_text(".answer strong") == "whole cents"
    for line, inside in [
        ("Bash make test", "3 tests failed"),
        ("Edit cart.py +2 -1", "+cents = True"),
        ("Subagent Look for other floats", "Refunds use floats too."),
    ]:
        assert not page.get_by_text(inside).is_visible()
        page.locator("summary", has_text=line).click()
        assert page.get_by_text(inside).is_visible()
    targets = page.eval_on_selector_all("a[href^='#']", "all => all.map(link => link.hash)")
    assert targets and all(page.locator(target).count() == 1 for target in targets)


def test_runs_of_calls_are_grouped_and_a_changed_file_leads_into_them(desk, visit):
    talk = Talk(desk).prompt("go on")
    for number in range(4):
        talk.call("Read", {"file_path": f"/work/shop/{number}.py"}, "text")
    talk.edit("cart.py", "old\n", "new\n").reply("See https://git.example/a_b/7.").save()
    page = visit("talk")
    assert page.get_attribute(".prose a", "href") == "https://git.example/a_b/7"
    assert page.text_content(".run > summary") == "5 tool calls Read ×4, Edit +1 -1"
    assert not page.is_visible("ins")
    page.click("header a")
    assert page.is_visible("ins")


def test_it_is_light_or_dark_and_fits_a_phone(desk, visit):
    wide = "x" * 300
    talk = Talk(desk).prompt(wide).reply(f"{wide}\n\n```\n{wide}\n```\n\n| {wide} |\n|-|")
    talk.call(wide, {wide: wide}, wide).edit(wide, "", wide).save()
    page = visit("talk")
    page.set_viewport_size({"width": 360, "height": 700})
    open_every_fold(page)
    assert page.evaluate("document.documentElement.scrollWidth") == 360

    def brightness(**media):
        page.emulate_media(**media)
        colour = page.evaluate("getComputedStyle(document.body).backgroundColor")
        return int(colour[4:].split(",")[0])

    assert brightness(color_scheme="light") > 240 and brightness(color_scheme="dark") < 40
    assert brightness(color_scheme="dark", media="print") == 255


def test_a_hostile_transcript_stays_text(desk, visit):
    talk = Talk(desk, cwd="/work/<script>\u202e", gitBranch="<img src=x>").prompt(HOSTILE)
    talk.think(HOSTILE).reply(HOSTILE).call(HOSTILE, {HOSTILE: HOSTILE}, HOSTILE)
    talk.edit(HOSTILE, "", HOSTILE).prompt(HOSTILE).save()
    page = visit("talk")
    open_every_fold(page)
    assert page.locator("script, img, iframe, link, object, form, td b").count() == 0
    attributes = page.eval_on_selector_all(
        "body *", "all => all.flatMap(it => it.getAttributeNames())"
    )
    assert set(attributes) == {
        "aria-label",
        "class",
        "datetime",
        "href",
        "id",
        "open",
        "rel",
        "title",
    }
    links = page.eval_on_selector_all("a:not([href^='#'])", "all => all.map(it => it.protocol)")
    assert set(links) == {"https:", "mailto:"}
    reply = page.inner_text(".answer > .prose")
    for text in (
        "<script>document.title",
        "javascript:alert(1)",
        "remote.example/b.png",
        "\\u{202e}exe",
    ):
        assert text in reply
    assert not {"\u202e", "\u2066"} & set(page.content())
    policy = page.get_attribute("meta[http-equiv=Content-Security-Policy]", "content")
    assert policy.startswith("default-src 'none'; style-src 'sha256-")


def test_the_pages_of_real_sessions_load_and_open(desk, visit):
    corpus = SHARED / "corpus/real-home.tar.gz"
    if not corpus.exists():
        missing(corpus)
    desk.execute(["tar", "-xzf", corpus])
    desk.run("capture")
    sessions = sorted(desk.json("sessions"), key=lambda session: session["turns"])
    longest = {session["source"]: session["thread"] for session in sessions}
    assert set(longest) == {"cc", "codex", "pi"}
    for thread in longest.values():
        page = visit(thread)
        fold = page.locator(".answer > .call").first
        assert not fold.locator(".inside").is_visible()
        fold.locator("summary").click()
        assert fold.locator(".inside").is_visible()


def test_a_50_mb_output_is_cut_to_its_ends(desk, visit):
    output = "the first line\n" + "é€ filler to make it large\n" * 1_700_000 + "the last line"
    file = desk.write(".claude/projects/p/talk/tool-results/b1.txt", output)
    preview = f"<persisted-output>\nFull output saved to: {file}\n</persisted-output>"
    Talk(desk).prompt("go").call("Bash", {"command": "big"}, preview).save()
    page = visit("talk")
    open_every_fold(page)
    text = page.inner_text("details.call")
    assert "the first line" in text and text.rstrip().endswith("the last line")
    assert "bytes left out here" in text and len(page.content()) < 1 << 20
