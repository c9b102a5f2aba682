"""The report, in headless Chromium."""

import json
import os
import re
import shutil

import numpy as np
import pytest
from python_support import AWKWARD, BUILDS, STUDY, TIME, awkward_result, coppice, history, job
from support import DATA, cali, write_files

FLAGS = """--headless --disable-gpu --disable-quic --no-first-run --disable-background-networking
    --disable-component-update --disable-sync --window-size=1366,900"""


@pytest.fixture(scope="module")
def browser():
    webdriver = pytest.importorskip("selenium.webdriver")
    program, driver = shutil.which("chromium"), shutil.which("chromedriver")
    if not (program and driver):
        pytest.skip("no chromium and chromedriver on PATH")
    options = webdriver.ChromeOptions()
    options.binary_location = program
    for flag in FLAGS.split() + (["--no-sandbox"] if os.geteuid() == 0 else []):
        options.add_argument(flag)
    options.set_capability("goog:loggingPrefs", {"browser": "ALL", "performance": "ALL"})
    with webdriver.Chrome(
        options=options, service=webdriver.chrome.service.Service(driver)
    ) as opened:
        yield opened


class Tab:
    def __init__(self, browser, path):
        self.browser, self.address = browser, path.as_uri()
        browser.get("about:blank")
        browser.get_log("performance")
        browser.get(self.address)

    def find(self, selector):
        return self.browser.find_element("css selector", selector)

    def texts(self, selector):
        script = "return [...document.querySelectorAll(arguments[0])].map(e => e.textContent)"
        return self.browser.execute_script(script, selector)

    def regions(self):
        return self.texts("#tree .name")

    def click(self, selector, text):
        self.browser.find_elements("css selector", selector)[
            self.texts(selector).index(text)
        ].click()

    def toggle(self, name):
        self.find(f'#tree [aria-label="Regions in {name}"]').click()

    def assert_quiet(self):
        """No console message, no request but for the page itself, and no broken image."""
        assert self.browser.get_log("browser") == []
        events = [
            json.loads(each["message"])["message"] for each in self.browser.get_log("performance")
        ]
        sent = [each["params"] for each in events if each["method"] == "Network.requestWillBeSent"]
        addresses = {each["request"]["url"] for each in sent}
        assert {each for each in addresses if not each.startswith("data:")} == {self.address}
        assert self.browser.execute_script("return [...document.images].every(i => i.naturalWidth)")


def written(result, folder):
    coppice.report.write(result, folder / "report.html")
    return folder / "report.html"


@pytest.fixture(scope="module")
def example(tmp_path_factory):
    folder = tmp_path_factory.mktemp("report")
    more = "".join(
        f'[[step]]\nop = "{op}"\n' for op in ("explain", "outliers", "histogram", "hot_path")
    )
    broken = write_files(folder / "in", {"broken.cali": "__rec=node,id=x\n"})
    steps = f"{STUDY}[[step]]{BUILDS}{more}"
    plain, result = job(folder, steps, DATA / "builds", DATA / "scaling", broken, status=3)
    return plain, written(result, folder)


@pytest.fixture
def tab(browser, example):
    opened = Tab(browser, example[1])
    yield opened
    opened.assert_quiet()


def test_regressions_come_first_and_every_table_has_its_section(tab):
    assert tab.texts("h2") == [
        *("1 regression", "Input", "Call tree", "Metadata", "Comparison", "Scaling", "Models"),
        *("What explains the variation", "Outliers", "Histogram", "Table hot_path", "Left out"),
    ]
    cause, change = tab.texts("#section-1 td")[:2]
    assert cause.endswith("> precondition") and float(change[:-1]) == pytest.approx(25, abs=3)
    assert tab.texts("#section-2 td")[0].endswith("broken.cali")
    keys = tab.texts("#section-4 td:first-child")
    assert "jobsize" in keys and "application" not in keys
    assert len(tab.texts("img")) == 5


def test_the_tree_has_the_statistics_of_each_metric(tab, example):
    for metric in (TIME, "Total time"):
        tab.click("#metric option", f"{metric} [s]")
        for name in ("median", "std", "count"):
            expected = {path[-1]: v for path, v in example[0].by_node(f"{metric}_{name}").items()}
            cells = tab.texts(f"#tree td:nth-child({tab.texts('#tree th').index(name) + 1})")
            shown = dict(
                zip(tab.regions(), (float(c.replace(",", "")) for c in cells), strict=True)
            )
            assert shown == pytest.approx(expected, rel=1e-3)


def test_the_tree_folds(tab, example):
    everything = tab.regions()
    tab.toggle("time_step")
    below = {path[-1] for path in example[0].paths() if "time_step" in path[:-1]}
    assert tab.regions() == [name for name in everything if name not in below] != everything
    tab.toggle("time_step")
    assert tab.regions() == everything
    tab.find("#fold").click()
    assert tab.regions() == ["flow_solver"]
    tab.find("#unfold").click()
    assert tab.regions() == everything


def test_the_tree_sorts_siblings(tab, example):
    means = example[0].by_node(f"{TIME}_mean")

    def expected(key):
        chains = sorted(means, key=lambda path: [key(path[: at + 1]) for at in range(len(path))])
        return [path[-1] for path in chains]

    for sign in (-1, 1):
        tab.click("#tree th", "mean")
        assert tab.regions() == expected(lambda path, sign=sign: sign * means[path])
    tab.click("#tree th", "region")
    assert tab.regions() == expected(lambda path: path[-1].lower())


def test_search_finds_what_is_folded_away(tab):
    tab.find("#fold").click()
    tab.find("#search").send_keys("PRECOND")
    assert tab.regions() == ["flow_solver", "time_step", "solve_pressure", "precondition"]
    assert tab.texts(".match") == ["precondition"] and tab.texts("#found") == ["1 of 13 regions"]
    tab.find("#search").send_keys("\b" * 7)
    assert tab.regions() == ["flow_solver"]


def test_tables_sort_by_value(tab):
    tab.click("#section-5 th", "change")
    changes = [float(text[:-1]) for text in tab.texts("#section-5 td:nth-child(3)")]
    assert changes == sorted(changes, reverse=True) and changes[-1] < 0


def test_a_phone_does_not_scroll_sideways(tab):
    phone = {"width": 375, "height": 700, "deviceScaleFactor": 1, "mobile": True}
    tab.browser.execute_cdp_cmd("Emulation.setDeviceMetricsOverride", phone)
    width = tab.browser.execute_script("return document.documentElement.scrollWidth")
    tab.browser.execute_cdp_cmd("Emulation.clearDeviceMetricsOverride", {})
    assert width == 375


def test_only_a_recent_shift_is_an_alarm(browser, tmp_path):
    tab = Tab(browser, written(history(tmp_path)[1], tmp_path))
    assert set(tab.texts("section.alarm td:first-child")) == {"flow_solver > write_output"}
    assert tab.texts("h2")[4:6] == ["Statistics", "History"]
    assert any(path.endswith("multiply") for path in tab.texts("#section-6 td:first-child"))
    tab.assert_quiet()


def test_names_stay_text(browser, tmp_path):
    tab = Tab(browser, written(awkward_result(tmp_path), tmp_path))
    assert sorted(tab.regions()) == sorted(AWKWARD)
    assert len(tab.texts("script")) == 2 and tab.texts("b, i, u") == []
    assert "$k<i>$" in tab.texts("td") and tab.texts("#metric option") == ["$t^{ [$<u>$]"]
    tab.assert_quiet()


def test_any_result_stays_under_5_mb_and_says_what_is_left_out(browser, tmp_path):
    # Escaping makes each of these characters five or six bytes.
    records = [(("main", f"{at}" + "<&'" * 80), 1.0 + at) for at in range(6000)]
    metadata = {f"{at}" + "'" * 100: "'" * 300 for at in range(25)}
    files = write_files(tmp_path / "in", {"a.cali": cali(records, metadata)})
    step = 'op = "stats"\nfunctions = ["min"]\nname = "table_{}"\nby = ' + json.dumps(
        list(metadata)
    )
    _, result = job(tmp_path, "\n[[step]]\n".join(step.format(at) for at in range(3)), files)
    path = written(result, tmp_path)
    assert 2e6 < path.stat().st_size < 5e6
    tab = Tab(browser, path)
    left_out = dict(zip(tab.texts("#left-out dt"), tab.texts("#left-out dd"), strict=True))
    tab.find("#unfold").click()
    shown = tab.regions()
    assert f"{6001 - len(shown):,} of 6,001 nodes" in left_out["Call tree"]
    assert shown[1].startswith("5999") and re.match(
        r"[\d,]+ of 6,000 rows", left_out["Table table_2"]
    )
    tab.assert_quiet()


def test_odd_values_and_empty_tables_give_a_page(browser, tmp_path):
    profile = cali({"main": {"time": np.inf}, "main > a": -1.0, "main > b": 0.0}, {"p": 1})
    steps = "[[step]]\n".join(
        [
            'op = "outliers"\n',
            'op = "explain"\n',
            'op = "histogram"\n',
            'op = "scaling"\nover = "p"\n',
        ]
    )
    result = job(tmp_path, steps, write_files(tmp_path / "in", {"a.cali": profile}))[1]
    tab = Tab(browser, written(result, tmp_path))
    assert tab.texts("#tree td:nth-child(2)") == ["Infinity", "0", "-1"]
    tab.assert_quiet()
