"""What the tests of pages share. SCREENSHOTS names a folder to keep pictures of them in."""

import os

LAPTOP, PHONE = {"width": 1366, "height": 768}, {"width": 375, "height": 740}
SMALL, SIDEWAYS = {"width": 320, "height": 640}, {"width": 740, "height": 340}
SIZES = {"small": SMALL, "sideways": SIDEWAYS, "phone": PHONE, "laptop": LAPTOP}
# The boxes whose text is cut off, or has to be scrolled.
OVERFLOWING = """[...document.querySelectorAll("body, header *, aside *:not(svg *)")]
    .filter(box => box.clientWidth && !box.matches("select, .reply, #squares *"))
    .filter(box => box.scrollWidth > box.clientWidth + 1 || box.scrollHeight > box.clientHeight + 2)
    .map(box => box.id || box.outerHTML.slice(0, 80))"""


def photograph(page, name):
    if folder := os.environ.get("SCREENSHOTS"):
        page.screenshot(path=f"{folder}/{name}.png")


def check_layout(page, name, then=lambda: None, sizes=SIZES):
    for label in sizes:
        page.set_viewport_size(SIZES[label])
        photograph(page, f"{name}-{label}")
        assert page.evaluate("document.documentElement.scrollWidth <= innerWidth"), label
        assert page.evaluate(OVERFLOWING) == [], label
        then()
