"""A repeated click or key never lands on another entry."""

import pytest
from playwright.sync_api import expect
from web.browsing import after_the_pause, notices, statements, stop_the_clock


def centre(control):
    box = control.bounding_box()
    return box["x"] + box["width"] / 2, box["y"] + box["height"] / 2


@pytest.fixture
def shelves(machine):
    for name in ("Paint", "Timber", "Glue", "Rope", "Nails", "Wire"):
        machine.remember(f"{name} is stocked by supplier {name[::-1]}.")
    machine.dream()
    return machine


def test_the_second_half_of_a_double_click_forgets_nothing(shelves, visit):
    page = visit(shelves, "/memory")
    page.get_by_role("button", name="Forget").nth(2).click()
    expect(statements(page)).to_have_count(5)
    after_the_pause(page)
    # However late the browser delivers it, it is counted as the second click.
    page.mouse.move(*centre(page.get_by_role("button", name="Forget").nth(1)))
    page.mouse.down(click_count=2)
    page.mouse.up(click_count=2)
    page.reload()
    expect(statements(page)).to_have_count(5)


@pytest.mark.parametrize("has_script", [True, False])
def test_a_click_just_after_an_action_forgets_nothing(shelves, visit, has_script):
    page = visit(shelves, "/memory", java_script_enabled=has_script)
    resume = stop_the_clock(page)
    page.get_by_role("button", name="Forget").nth(2).click()
    expect(notices(page)).to_contain_text("Forgot")
    page.wait_for_load_state()
    page.mouse.click(*centre(page.get_by_role("button", name="Forget").nth(1)))
    page.wait_for_load_state()
    resume()
    page.get_by_role("button", name="Undo").click()
    expect(statements(page)).to_have_count(6)


def test_a_repeated_key_does_not_answer_the_next_question(machine, visit, ask):
    ask(machine)
    ask(machine, "shop", "Orders ship in 2 days.", "Orders ship in 3 days.")
    page = visit(machine, "/review")
    resume = stop_the_clock(page)
    page.wait_for_load_state()
    page.keyboard.press("2")
    expect(page.get_by_text("Question 1 of 1")).to_be_visible()
    page.wait_for_load_state()
    page.keyboard.press("2")
    resume()
    after_the_pause(page)
    assert len(machine.json("review")) == 1
    page.keyboard.press("2")
    expect(page.get_by_text("All clear")).to_be_visible()
