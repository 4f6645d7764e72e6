"""Makes a report of each kind, and opens it in headless Chromium.

Usage: browser.py STEINFIT [FOLDER [NAME...]]
"""

import csv
import math
import random
import shlex
import shutil
import subprocess
import sys
import tempfile
from collections.abc import Callable
from itertools import accumulate
from pathlib import Path

from playwright.sync_api import Browser, sync_playwright

DATA = Path(__file__).resolve().parent.parent / "examples" / "data"
MARKUP = ["<script>alert()</script>", 'R&D "$x$" <img src=a onerror=alert(2)>']
QUARTIC = "a*x + b*x^2 + c*x^3 + e*x^4"

# Each report's command, and the plots that it must have.
REPORTS = {
    "line": (f"fit faithful.csv --columns eruptions --formula '{QUARTIC}'", "density influence"),
    "tails": ("test student.csv --model student-t --method ksd", "density influence path"),
    "no-density": ("fit precip.csv --formula 'a*x + b*x^3' --method sm", "density"),
    "plane": ("fit markup.csv --model multivariate-normal", "density influence"),
    "polygon": ("fit polygon.csv --model multivariate-normal --domain polygon:outline.csv", "density"),
    "circle": ("fit angles.csv --model von-mises --columns phi --degrees", "density"),
    "torus": ("fit angles.csv --model torus-graph --degrees", "density"),
    "sphere": ("fit polar_latlong.csv --model von-mises-fisher --lat-lon", "density"),
    "cap": ("fit quakes_xyz.csv --model fisher-bingham", "density"),
    "simplex": ("fit parts.csv --model dirichlet", "density"),
    "counts": ("fit discoveries.csv --model conway-maxwell-poisson", "density"),
    "spins": ("fit spins.csv --model ising", "density correlations"),
    "many": ("fit eustock_logret_pct.csv --model multivariate-normal", "density correlations"),
    "regression": (
        "fit faithful.csv --columns waiting --formula '-(waiting - a - b*eruptions)^2 / (2*v)'",
        "density",
    ),
    "covariates": (
        "fit eustock_logret_pct.csv --columns DAX --formula '-(DAX - a*SMI - b*CAC)^2 / (2*v)'",
        "density covariates",
    ),
    "graph": ("graph sachs_log1p.csv --model gaussian", "network path density correlations"),
    "large-graph": ("graph chain.csv --model gaussian --select cv", "network path"),
    "network": ("train faithful.csv --net score --width 32 --steps 1500 --out n", "density draws score loss"),
    "ica": ("train eustock_logret_pct.csv --net experts --steps 300 --out n", "score filters loss"),
    "patches": ("train patches.csv --net experts --steps 300 --out n", "filters"),
}

# What is wrong with a plot as the browser lays it out.
FAULTS = """svg => {
    const box = svg.getBoundingClientRect(), faults = [];
    if (box.width < 300 || box.height < 100) faults.push('it is too small');
    const marks = [...svg.querySelectorAll('path, circle')].filter(it => it.getBBox().width > 0);
    if (marks.length < 3) faults.push('it is empty');
    for (const text of svg.querySelectorAll('text')) {
        const { left, right, top, bottom } = text.getBoundingClientRect();
        const spill = Math.max(box.left - left, right - box.right, box.top - top, bottom - box.bottom);
        if (spill > 1) faults.push(`"${text.textContent}" is cut off`);
    }
    return faults;
}"""
DECODES = (
    "async link => { const it = new Image(); it.src = link.href; await it.decode(); return it.width > 0 }"
)


def write_tables(folder: Path) -> None:
    draw = random.Random(0)

    def write(name: str, header: list[str], row: Callable[[], list[object]], count: int = 400) -> None:
        with (folder / name).open("w", newline="") as file:
            csv.writer(file).writerows([header, *(row() for _ in range(count))])

    def correlated() -> list[object]:
        x = draw.gauss(0, 1)
        return [x, x + draw.gauss(5, 1)]

    def angles() -> list[object]:
        phi = draw.vonmisesvariate(1, 2)
        return [math.degrees(phi), math.degrees(draw.vonmisesvariate(phi + 2, 3))]

    def in_polygon() -> list[object]:
        x, y = draw.gauss(1, 1), draw.gauss(1, 1)
        return [x, y] if min(x, y) > 0 and max(x, y) < 3 and min(x, y) < 1.5 else in_polygon()

    def spins() -> list[object]:
        shared = draw.gauss(0, 1)
        return ["yes" if shared * k / 3 + draw.gauss(0.3 * k - 0.6, 1) > 0 else "no" for k in range(6)]

    def chain() -> list[object]:
        values = accumulate((draw.gauss(0, 1) for _ in range(40)), lambda last, noise: last / 2 + noise)
        return [*values]

    write("chain.csv", [f"sensor {k + 1}" for k in range(40)], chain)
    write("markup.csv", MARKUP, correlated)
    write("angles.csv", ["phi", "psi"], angles)
    write("polygon.csv", ["east", "north"], in_polygon, 1000)
    write("parts.csv", ["sand", "silt", "clay"], lambda: [draw.gammavariate(it, 1) for it in (6, 3, 2)])
    write("spins.csv", [f"item {k + 1}" for k in range(6)], spins)
    write("patches.csv", [f"p{k}" for k in range(16)], lambda: [draw.expovariate(1) for _ in range(16)], 2000)
    (folder / "outline.csv").write_text("east,north\n0,0\n3,0\n3,1.5\n1.5,1.5\n1.5,3\n0,3\n")


def faults(browser: Browser, report: Path, plots: list[str], keeps_screenshot: bool) -> list[str]:
    found: list[str] = []
    page = browser.new_page(viewport={"width": 900, "height": 700}, offline=True)
    page.on("console", lambda message: found.append(f"console: {message.text}"))
    page.on("pageerror", lambda error: found.append(f"error: {error}"))
    page.on(
        "request", lambda it: None if it.url == report.as_uri() else found.append(f"request: {it.url[:80]}")
    )
    page.goto(report.as_uri())
    found += [f"no plot {name}" for name in plots if not page.locator(f"#plot-{name} svg").is_visible()]
    for figure in page.locator("figure").all():
        found += [f"{figure.get_attribute('id')}: {it}" for it in figure.locator("svg").evaluate(FAULTS)]
        if [link.evaluate(DECODES) for link in figure.locator("a[download]").all()] != [True, True]:
            found.append(f"{figure.get_attribute('id')}: it cannot be saved")
    if page.locator("script, img").count() > 0:
        found.append("text became markup")
    if report.stem == "plane":
        found += [f"lost the name {it}" for it in MARKUP if it not in page.locator("h1").inner_text()]
        with page.expect_download() as download:
            page.locator("#plot-density a", has_text="PNG").click()
        if not download.value.path().read_bytes().startswith(b"\x89PNG"):
            found.append("the link does not save a PNG file")
    if keeps_screenshot:
        page.screenshot(path=report.with_suffix(".png"), full_page=True)
    page.set_viewport_size({"width": 400, "height": 700})
    if page.evaluate("document.documentElement.scrollWidth") > 400:
        found.append("the page is wider than a phone")
    page.close()
    return found


def check(steinfit: Path, folder: Path, names: list[str], keeps_screenshots: bool) -> bool:
    shutil.copytree(DATA, folder, dirs_exist_ok=True)
    write_tables(folder)
    has_passed = True
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium"))
        for name in names:
            (command, plots), report = REPORTS[name], folder / f"{name}.html"
            arguments = [str(steinfit), *shlex.split(command), "--quiet", "--report", str(report)]
            if subprocess.run(arguments, cwd=folder, stdout=subprocess.DEVNULL, check=False).returncode == 0:
                found = faults(browser, report, plots.split(), keeps_screenshots)
            else:
                found = ["the command failed"]
            print(f"{name}: {'; '.join(found) or 'ok'}", flush=True)
            has_passed &= not found
    return has_passed


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as temporary:
        kept = sys.argv[2:3]
        target = Path(kept[0] if kept else temporary).resolve()
        sys.exit(not check(Path(sys.argv[1]).resolve(), target, sys.argv[3:] or list(REPORTS), bool(kept)))
