"""The champions: one trained model for each game's default rules."""
