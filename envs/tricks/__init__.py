"""What trick-taking games without trumps share: cards, dealing, tricks and hidden hands."""
