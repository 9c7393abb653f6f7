"""The output formats of `check`. Each module has `render(results, style) -> str`."""

FORMATS = ("text", "concise", "json", "sarif", "github", "junit")
