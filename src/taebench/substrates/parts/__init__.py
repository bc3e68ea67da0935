"""Networks, tokenizers and training code that several substrate kinds share."""
