"""Text that a prompt or a notebook shows as it is."""

import html


class Text(str):
    def __repr__(self) -> str:
        return str(self)

    def _repr_html_(self) -> str:
        return f"<pre>{html.escape(self)}</pre>"
