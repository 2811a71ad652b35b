"""The shipped experiment configs; `folkzoo list` names them."""
