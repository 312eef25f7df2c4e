"""Spam removal, singlet pruning and the counts before and after."""
