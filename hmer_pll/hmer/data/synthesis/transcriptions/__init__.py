"""What a synthetic formula says."""
