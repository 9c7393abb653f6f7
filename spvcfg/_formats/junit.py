"""JUnit XML: a test case for each module."""

from xml.etree.ElementTree import Element, SubElement, indent, tostring

from spvcfg._base.text import printable
from spvcfg._formats.results import Results, Style, title
from spvcfg._formats.text import report_text
from spvcfg._report.printing import omissions


def render(results: Results, style: Style) -> str:
    counts = {
        "name": "spvcfg",
        "tests": str(len(results.reports) + len(results.problems)),
        "failures": str(sum(report.fails for report in results.reports)),
        "errors": str(len(results.problems)),
    }
    root = Element("testsuites", counts)
    suite = SubElement(root, "testsuite", counts)
    for report in results.reports:
        case = SubElement(suite, "testcase", classname="spvcfg", name=printable(title(report)))
        error = next((f for f in report.findings if f.severity == "error"), None)
        if report.fails and not error:
            SubElement(case, "failure", message="; ".join(omissions(report.omitted)))
        elif error:
            failure = SubElement(case, "failure", type=error.rule, message=error.message)
            failure.text = report_text(report, color=False)
        elif report.findings:
            SubElement(case, "system-out").text = report_text(report, color=False)
    for path, message in results.problems:
        case = SubElement(suite, "testcase", classname="spvcfg", name=printable(path))
        SubElement(case, "error", message=printable(message))
    indent(root)
    return f'<?xml version="1.0" encoding="UTF-8"?>\n{tostring(root, "us-ascii").decode()}\n'
