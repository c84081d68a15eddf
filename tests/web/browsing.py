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
