"""Draw the manual's pictures: ``python docs/picture.py``."""

import contextlib
import io
import re
import shutil
import tempfile
from pathlib import Path

import numpy as np
from PIL import Image
from playwright.sync_api import sync_playwright

import starbeat as sb
from starbeat.plotting import style
from starbeat.survey.example import simulate_example_survey

NAMES = {
    "rrab": "RRab",
    "rrc": "RRc",
    "cepheid": "Cepheids",
    "mira": "Miras",
    "quasar": "quasars",
}

DOCS = Path(__file__).resolve().parent


def save(name, png):
    image = Image.open(io.BytesIO(png)).convert("RGB")
    image.quantize(method=Image.Quantize.FASTOCTREE).save(DOCS / f"{name}.png", optimize=True)


def save_figure(name, figure):
    figure.savefig(drawn := io.BytesIO(), dpi=100)
    save(name, drawn.getvalue())


def run_page(page):
    """The names that a page's examples leave."""
    names = {}
    for code in re.findall(r"^```python\n(.*?)^```", (DOCS / page).read_text(), re.DOTALL | re.MULTILINE):
        exec(code, names)
    return names


curves = simulate_example_survey()
catalog = sb.run(curves, only="coherence")
figure = style.create_figure(10, 4.8)
axes = figure.subplot_mosaic("aac;bdc", width_ratios=(1, 1, 1.25))
sb.fit(curves["mira-01"], "qpo").plot(axes["a"]).set_title("A Mira's QPO", loc="left", size=10)
for place, id, title in (("b", "rrab-01", "An RR Lyrae star"), ("d", "eclipsing-01", "An eclipsing binary")):
    sb.find_period(curves[id]).plot(axes[place]).set_title(title, loc="left", size=10)
for number, (kind, name) in enumerate(NAMES.items()):
    rows = catalog[np.char.startswith(catalog["id"], f"{kind}-")]
    marker = style.MARKERS[number % len(style.MARKERS)]
    axes["c"].loglog(
        rows["period"], rows["coherence"], marker, color=style.COLORS[number], mfc="none", label=name
    )
axes["c"].set(xlabel="Period (d)", ylabel=r"Coherence, $\tau$ / P")
axes["c"].set_title("Pulsators and quasars", loc="left", size=10)
axes["c"].legend(fontsize=8, loc="lower left")
save_figure("picture", figure)

with tempfile.TemporaryDirectory() as folder, contextlib.chdir(folder), sync_playwright() as playwright:
    star, pulsators = run_page("one-star.md"), run_page("pulsators.md")
    results = {"period": star["result"], "frequencies": pulsators["table"], "timings": pulsators["found"]}
    for name, result in results.items():
        save_figure(name, np.ravel(result.plot())[0].figure)
    sb.run(curves, "out")
    browser = playwright.chromium.launch(executable_path=shutil.which("chromium"))
    page = browser.new_page(viewport={"width": 1100, "height": 520})
    page.goto(Path("out/report.html").resolve().as_uri())
    save("report", page.screenshot())
