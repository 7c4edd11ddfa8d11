"""Display blocks in a notebook, with the metadata from which a report rebuilds them."""

from dataclasses import fields
from typing import Any

import IPython.display

from vmperf.formats.blocks import METADATA_KEY, Block, Picture, Text
from vmperf.formats.images import render_figure, use_drawing_style
from vmperf.formats.markup import write_blocks


def register_block_formatter() -> None:
    """Make the running IPython shell, if there is one, display each `Block` by `display_block`."""
    if shell := IPython.get_ipython():
        shell.display_formatter.ipython_display_formatter.for_type(Block, display_block)


def display_block(block: Block) -> None:
    if isinstance(block, Picture):
        with use_drawing_style():
            display_image(block)
        # Jupyter shows one type per output, so the caption needs an output of its own.
        block, record = Text(block.caption), {"kind": "Caption"}
    else:
        record = {each.name: _convert_to_json(getattr(block, each.name)) for each in fields(block)}
        record["kind"] = type(block).__name__
    if text := write_blocks([block], "text").rstrip("\n"):
        # These classes stop Jupyter from typesetting a label such as $x$.
        html = f'<div class="tex2jax_ignore mathjax_ignore">\n{write_blocks([block], "html")}</div>'
        data = {"text/plain": text, "text/html": html.replace("$", "<span>$</span>")}
        IPython.display.display(data, metadata={METADATA_KEY: record}, raw=True)


def display_image(picture: Picture, **options: Any) -> None:
    """Display the figure without its caption, in the current style. `options` go to `savefig`."""
    image = render_figure(picture.figure, **options)
    record = {"name": picture.name, "alt": picture.alt, "caption": picture.caption}
    IPython.display.display(
        {"image/png": image.png_base64, "text/plain": f"Figure: {picture.alt}"},
        metadata={
            "image/png": {"alt": picture.alt, "width": image.width},
            METADATA_KEY: {
                "kind": "Picture",
                **record,
                **({"svg": image.svg} if image.svg else {}),
            },
        },
        raw=True,
    )


def _convert_to_json(value: Any) -> Any:
    if isinstance(value, str):
        return str(value)
    return [_convert_to_json(each) for each in value] if hasattr(value, "__iter__") else bool(value)
