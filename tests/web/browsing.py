"""What the tests do on a page, in a person's terms."""

PORT = "The dev server listens on port 7200."
FACTS = "projects/shop/memory/project_facts.md"


def click(page, name):
    page.get_by_role("button", name=name, exact=True).or_(
        page.get_by_role("link", name=name, exact=True)
    ).first.click()


def statements(page):
    return page.locator(".entries .statement")


def notices(page):
    return page.locator(".notice:not(.working)")


def words(page):
    return page.get_by_label("What should agents know?")


def second_tab(page):
    tab = page.context.new_page()
    tab.goto(page.url)
    return tab


def id_of(machine, start):
    [entry] = [entry for entry in machine.entries("--all") if entry["text"].startswith(start)]
    return entry["id"]


def brief(machine, project="shop"):
    return machine.run("brief", "--project", project).out


def after_the_pause(page):
    """Waits until a page that follows an action takes keys again, as a person who reads it does."""
    page.wait_for_load_state()
    page.locator("main").evaluate(
        """() => Promise.all(
            document.getAnimations().filter(one => one.animationName == "pause").map(one => one.finished))"""
    )


def stop_the_clock(page):
    """Stops animations, so that a pause lasts on any machine. Returns the function that resumes them."""
    browser = page.context.new_cdp_session(page)
    browser.send("Animation.enable")
    browser.send("Animation.setPlaybackRate", {"playbackRate": 0})
    return lambda: browser.send("Animation.setPlaybackRate", {"playbackRate": 1})
