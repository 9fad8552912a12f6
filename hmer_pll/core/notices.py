"""What must be said of a model's weights wherever they go. Checkpoints store the text itself."""

from collections.abc import Collection

NON_COMMERCIAL = (
    "These weights are for non-commercial use. They come from a model that was trained on CROHME, "
    "which was written and labelled by the organisers and writers of the CROHME competitions "
    "(Mouchère and others) and is licensed CC BY-NC-SA. Use them, and any export or model made "
    "from them, on the same terms: with that credit, for no commercial purpose, and shared alike."
)
_SYMBOLS = {
    "unipen": "symbols from UNIPEN train_r01_v07, by the International Unipen Foundation and its "
    "contributors (Guyon, Schomaker and others; CC BY 4.0)",
    "detexify": "symbols drawn by the users of Daniel Kirsch's Detexify (ODbL)",
}
SYNTHETIC = (
    "This model, or one that it started from, was trained on synthetic data that the program drew "
    "as a stand-in for a real dataset. That teaches it nothing of real handwriting or photos."
)


def symbols_credit(sources: Collection[str]) -> list[str]:
    """The notice, if any, for the collections of symbols among synthesis's sources."""
    credits = ", and on ".join(text for name, text in _SYMBOLS.items() if name in sources)
    subject = "They were also" if "crohme" in sources else "These weights were"
    return [f"{subject} trained on {credits}."] if credits else []
