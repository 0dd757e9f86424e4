"""Maxine: a quick, warm young woman who has usually guessed the end of your sentence.

Her unit is 0.72 mm, which makes her mouth as many units wide as the kit's shapes expect.
"""
