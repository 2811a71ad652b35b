"""Exact solutions: of small games, of deals with open cards, and of Senet."""
