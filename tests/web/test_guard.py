"""Only the holder of the link gets in, only the page itself writes, and recorded text stays text."""

import json
import signal
import socket
import subprocess
from http.client import HTTPConnection
from urllib.parse import urlencode, urlsplit

import pytest
from playwright.sync_api import expect
from support import DREAMFOLD

MARKUP = "<script>document.title='ran'</script> <img src=x onerror=\"document.title='ran'\"> `<b>` **<i>**"
FORM = {"text": "Planted by another site.", "kind": "fact", "project": "shop"}


def request(link, path, form=None, **headers):
    connection = HTTPConnection("127.0.0.1", urlsplit(link).port, timeout=30)
    headers = {name.replace("_", "-"): value for name, value in headers.items()}
    headers["Content-Type"] = "application/x-www-form-urlencoded"
    connection.request("POST" if form else "GET", path, urlencode(form or {}), headers)
    response = connection.getresponse()
    response.text = response.read().decode()
    connection.close()
    return response


def cookie_for(link):
    return request(link, f"/?{urlsplit(link).query}").headers["Set-Cookie"].partition(";")[0]


def test_command_prints_its_link_listens_on_loopback_and_stops_quietly(shop):
    command = [DREAMFOLD, "--home", shop.root, "web", "--no-open", "--json"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True) as process:
        try:
            link = json.loads(process.stdout.readline())["url"]
            assert "port 7200" in request(link, f"/memory?{urlsplit(link).query}").text
            # A server on every interface would answer at this other loopback address too.
            with pytest.raises(OSError):
                socket.create_connection(("127.0.0.2", urlsplit(link).port), timeout=2)
            taken = shop.run("web", "--no-open", "--port", urlsplit(link).port)
            assert (taken.code, "cannot listen on port" in taken.err) == (1, True)
        finally:
            process.send_signal(signal.SIGINT)
        assert "Traceback" not in process.communicate(timeout=30)[1]
    assert process.returncode == 0


def test_nothing_is_shown_or_written_without_the_token(shop, serve):
    link, other = serve(shop).link, serve(shop).link
    for path in ("/", "/memory", "/progress", "/?token=", "/?token=%C3%A9", f"/?{urlsplit(other).query}"):
        response = request(link, path, Cookie=cookie_for(other))
        assert (response.status, response.headers["Set-Cookie"]) == (403, None)
    assert request(link, "/memory/new", FORM).status == 403
    assert request(link, "/static/../base.html").status == 404
    assert request(link, "/static/../memory").status == 404
    assert request(link, "/memory", Cookie=cookie_for(link)).status == 200


def test_other_hosts_and_origins_are_refused_even_with_the_cookie(shop, serve):
    server = serve(shop)
    link, cookie = server.link, cookie_for(server.link)
    assert request(link, "/memory", Cookie=cookie, Host=f"rebound.example:{server.port}").status == 403
    for headers in (
        {"Origin": "https://other.example"},
        {"Origin": "null"},
        {"Origin": f"http://127.0.0.1:{server.port + 1}"},
        {"Sec_Fetch_Site": "same-site"},
    ):
        assert request(link, "/memory/new", FORM, Cookie=cookie, **headers).status == 403
    assert FORM["text"] not in shop.texts()
    own = f"http://127.0.0.1:{server.port}"
    assert request(link, "/memory/new", FORM, Cookie=cookie, Origin=own).status == 303
    assert FORM["text"] in shop.texts()


def test_form_never_leads_back_to_another_site(shop, serve):
    link = serve(shop).link
    for back in ("//other.example", "/\\other.example", "https://other.example", "/\t/other.example"):
        response = request(link, "/entry/missing/forget", {"back": back}, Cookie=cookie_for(link))
        assert response.headers["Location"] == "/"


def test_odd_addresses_are_answered_without_a_fault(shop, serve):
    link = serve(shop).link
    for path, status in {
        "/memory?page=999&kind=none&project=..%2F..": 200,
        "/memory?page=-1&q=%22%28*%00": 200,
        "/memory?date=yesterday": 400,
        "/review?page=0": 200,
        "/brief?project=..%2F..": 404,
        "/entry/missing": 404,
        "/dreams/9-missing": 404,
    }.items():
        assert request(link, path, Cookie=cookie_for(link)).status == status, path


def test_damaged_ledger_is_named_on_the_page(shop, serve):
    link = serve(shop).link
    shop.write("ledger/2026-03/000009-abcd.jsonl", "not a run")
    assert "000009-abcd.jsonl is damaged" in request(link, f"/?{urlsplit(link).query}").text


def test_form_on_another_local_site_cannot_write(shop, visit, serve):
    page = visit(shop)
    target = page.url + "memory/new"
    assert "token" not in target
    elsewhere = f"http://127.0.0.1:{serve(shop).port}/"
    other = page.context.new_page()
    fields = "".join(f'<input name="{name}" value="{value}">' for name, value in FORM.items())
    body = f'<form method="post" action="{target}">{fields}<button>Send</button></form>'
    other.route(elsewhere, lambda route: route.fulfill(content_type="text/html", body=body))
    other.goto(elsewhere)
    other.get_by_role("button").click()
    expect(other.locator("h1")).to_have_text("Another site may not use this page")
    assert FORM["text"] not in shop.texts()


def test_recorded_markup_shows_as_text_everywhere(machine, visit, ask, put_to_work, tmp_path):
    ask(machine, "shop", f"{MARKUP} holds 100 items.", f"{MARKUP} holds 500 items.")
    dream = machine.json("report")["run"]
    entry = machine.remember(f"Beware {MARKUP}", project="<b>x", why=MARKUP, agent="<b>y", ref="<b>z")
    machine.dream()
    put_to_work(machine, MARKUP)
    machine.json("web", "--export", tmp_path / "copy")
    # The policy would hide a lapse in escaping.
    page = visit(machine, bypass_csp=True)
    pages = ["/memory", "/memory?q=script", "/review", "/brief?project=shop", "/fleet", f"/dreams/{dream}"]
    pages += [
        f"/entry/{entry}/erase",
        f"/entry/{entry}",
        f"/entry/{entry}/edit",
        *map(str, (tmp_path / "copy").glob("project-*")),
    ]
    for address in pages:
        page.goto(f"file://{address}" if address.endswith(".html") else address)
        assert "<script>document.title='ran'</script>" in page.locator("main").text_content(), address
        assert page.locator("main :is(script, b, i, img[onerror])").count() == 0, address
        assert page.title() != "ran"
