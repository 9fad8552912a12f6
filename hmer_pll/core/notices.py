"""What must be said of a model's weights wherever they go. Checkpoints store the text itself."""

NON_COMMERCIAL = (
    "These weights are for non-commercial use. They come from a model that was trained on CROHME, "
    "which was written and labelled by the organisers and writers of the CROHME competitions "
    "(Mouchère and others) and is licensed CC BY-NC-SA. Use them, and any export or model made "
    "from them, on the same terms: with that credit, for no commercial purpose, and shared alike."
)
SYMBOLS_CREDIT = (
    "They were also trained on symbols from UNIPEN train_r01_v07, by the International Unipen "
    "Foundation and its contributors (Guyon, Schomaker and others; CC BY 4.0), and on symbols "
    "drawn by the users of Daniel Kirsch's Detexify (ODbL)."
)
SYNTHETIC = (
    "This model, or one that it started from, was trained on synthetic data that the program drew "
    "as a stand-in for a real dataset. That teaches it nothing of real handwriting or photos."
)
