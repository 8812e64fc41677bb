"""The correlation filters, and the features that they see."""
