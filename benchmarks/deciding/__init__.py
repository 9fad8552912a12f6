"""The figures of docs/model_card.md."""
