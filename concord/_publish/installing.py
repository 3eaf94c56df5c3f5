"""How a reader who has only the pages installs concord."""

from concord import __version__
from concord._publish import sources

# Where a Markdown page wants the instruction.
MARKER = "<!-- The build writes the line that installs concord here. -->"


def instruction() -> str:
    """In Markdown: from the repository that `_config.yml` names, or else from a wheel."""
    config = sources.read_yaml("_config.yml")
    repository = config.get("repository") or {}
    if repository.get("url"):
        package = f"git+{repository['url'].rstrip('/')}"
        if repository.get("branch"):
            package += f"@{repository['branch']}"
        opening = "With Python 3.11 to 3.14 and Git, this installs concord and JupyterLab"
    else:
        opening = (
            "Ask whoever gave you this book for concord's *wheel*, the file named below.\n"
            "In its folder, with Python 3.11 to 3.14, this installs concord and JupyterLab"
        )
        package = f"concord_survival-{__version__}-py3-none-any.whl"
    return f"{opening}:\n\n```bash\npip install {package} jupyterlab\n```"
