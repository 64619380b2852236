"""Prefect's two UIs in Chromium, worked as a person would."""

import contextlib
import os
import re
import shutil
from pathlib import Path

from playwright.sync_api import expect, sync_playwright


@contextlib.contextmanager
def chromium():
    executable = shutil.which("chromium")
    assert executable, "chromium is not on PATH"
    with sync_playwright() as playwright:
        # Neither the page nor the browser itself may reach beyond loopback.
        arguments = ["--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1", "--no-proxy-server"]
        expect.set_options(timeout=120_000)
        yield playwright.chromium.launch(executable_path=executable, args=arguments)


class V2:
    prefix, save, resume, diagram = "/v2", "Save", "Resume", "svg"

    def __init__(self, browser, api):
        self.api = api
        self.page = browser.new_page(viewport={"width": 1280, "height": 720})
        self.page.set_default_timeout(120_000)
        # Where both UIs keep the password once it has been typed.
        self.page.add_init_script(f"localStorage.setItem('prefect-password', btoa('{api.login}'))")

    def visit(self, path):
        self.page.goto(f"{self.api.url.removesuffix('/api')}{self.prefix}{path}")

    def open_form(self, flow, name="default"):
        self.visit(f"/deployments/deployment/{self.api.deployment(flow, name)['id']}/run")
        expect(self.page.get_by_text("Dry run").first).to_be_visible()

    def field(self, title):
        return self.page.get_by_label(re.compile(rf"^{title}( \(Optional\))?$")).first

    def text_box(self, title):
        return self.page.get_by_text(f"{title} (Optional)", exact=True).locator("xpath=following::textarea[1]")

    def choose(self, title, choice):
        button = self.page.get_by_label(f"Select {title}", exact=True)
        button.click()
        self.page.get_by_role("option", name=choice, exact=True).click()
        # The list fades out and then hands the focus back, which would close a list that was opened meanwhile.
        expect(self.page.get_by_role("option")).to_have_count(0)
        expect(button).to_be_focused()

    def open_group(self, title):
        label = self.page.get_by_text(f"{title} (Optional)", exact=True)
        label.locator("xpath=following::*[@role='tab' and .='Set'][1]").click()

    def add_item(self, title):
        """Gives a way to the fields of the new item."""
        label = self.page.get_by_text(re.compile(rf"^\s*{title} \(Optional\)\s*$")).first
        label.locator("xpath=following::button[contains(., 'Add ')][1]").click()
        inputs = "following::*[self::textarea or self::input][1]"
        return lambda name: label.locator(
            f"xpath=following::*[self::label or self::span][starts-with(normalize-space(.), '{name}')][1]/{inputs}"
        )

    def begin_to_resume(self):
        self.page.locator("button:has(.lucide-ellipsis-vertical)").first.click()
        self.page.get_by_role("menuitem", name="Resume").click()

    def submit(self, button="Submit", to="**/create_flow_run"):
        # Each level of a form hands a value up 10 ms after it got it. Timers fire in order, however busy the machine.
        self.page.evaluate("async () => { for (let n = 0; n < 12; n++) await new Promise(go => setTimeout(go, 20)) }")
        with self.page.expect_response(to) as reply:
            self.page.get_by_role("button", name=button, exact=True).last.click()
        assert reply.value.ok, reply.value.text()
        return reply.value.json()

    def photograph(self, name):
        if directory := os.environ.get("VMFLOW_SCREENSHOTS"):
            self.page.screenshot(
                path=Path(directory) / f"{name}-{type(self).__name__.lower()}.png", animations="disabled"
            )


class V1(V2):
    prefix, save, resume, diagram = "", "Create", "Submit", "pre"

    def visit(self, path):
        super().visit(path)
        invitation = self.page.get_by_role("button", name="Skip")
        self.page.add_locator_handler(invitation, lambda button: button.click())

    def _below(self, title):
        label = self.page.get_by_text(re.compile(rf"^\s*{title}( \(Optional\))?\s*$")).first
        return label.locator("xpath=ancestor::*[contains(concat(' ', @class, ' '), ' p-label ')][1]")

    def field(self, title):
        return self._below(title).locator("textarea, input").first

    def choose(self, title, choice):
        self._below(title).locator(".p-select-button__control").first.press("ArrowDown")
        self.page.get_by_role("option", name=choice, exact=True).click()
        expect(self.page.get_by_role("option")).to_have_count(0)

    def open_group(self, title):
        self._below(title).get_by_role("button", name="Set", exact=True).first.click()

    def begin_to_resume(self):
        self.page.get_by_role("button", name="Resume").first.click()
