"""Duplicate play between agents, with intervals over deals."""
