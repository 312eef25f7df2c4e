import html
import json
import os
import re
import shutil
import subprocess

import pytest

FLAGS = (
    *("--headless", "--disable-gpu", "--disable-quic", "--no-first-run", "--disable-sync"),
    *("--disable-background-networking", "--disable-component-update"),
    "--allow-file-access-from-files",
)

# The report has no scripts, so a page around it does the measuring.
FRAMES = """<body>{frames}<pre></pre><script>
onload = () => document.querySelector("pre").textContent = JSON.stringify(
  [...document.querySelectorAll("iframe")].map(({{contentDocument: page, contentWindow}}) => {{
    page.querySelector("details").open = true;
    const all = selector => [...page.querySelectorAll(selector)];
    return {{
      text: page.body.innerText,
      labels: all(".network text").map(label => label.textContent),
      links: all("a").map(link => link.href),
      active: all("script, img, iframe, link, [src], [onerror], [onload]").length,
      requests: contentWindow.performance.getEntriesByType("resource").length,
      overflow: page.documentElement.scrollWidth - page.documentElement.clientWidth,
      dots: all(".dots").filter(dots => dots.getBBox().width > 0).length,
      intervals: all(".intervals b").filter(bar => bar.offsetWidth > 3).length,
    }};
  }}));
</script>"""


@pytest.fixture
def browse(tmp_path):
    """What Chromium makes of a report on a phone and on a desktop."""
    if not (chromium := shutil.which("chromium")):
        pytest.skip("needs chromium on PATH")

    def look(report):
        frames = (
            f'<iframe width={width} src="{report.as_uri()}"></iframe>' for width in (360, 1100)
        )
        (page := tmp_path / "frames.html").write_text(FRAMES.format(frames="".join(frames)))
        command = [chromium, *FLAGS, f"--user-data-dir={tmp_path / 'profile'}", "--dump-dom"]
        if hasattr(os, "geteuid") and os.geteuid() == 0:
            command.append("--no-sandbox")
        dom = subprocess.run([*command, page.as_uri()], capture_output=True, check=True, timeout=90)
        views = json.loads(html.unescape(re.search("<pre>(.*)</pre>", dom.stdout.decode())[1]))
        assert [(view["active"], view["requests"], view["overflow"]) for view in views] == [
            (0, 0, 0)
        ] * 2
        return views

    return look
