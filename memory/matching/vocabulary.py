"""The closed classes of words that matching relies on."""


def _words(text: str) -> frozenset[str]:
    return frozenset(text.split())


FUNCTION_WORDS = _words("""
    a an the this that these those it its it's they them their we we're we've our ours us you your i i'm i've
    my me is are was were be been being am has have had having do does did will would shall can could
    of to in on at by for from with as into onto via and or but so if then than there there's here
    which who whom whose what when where how why
""")
FILLER = _words("note remember actually really just please currently basically")
