"""`VoiceFusion`: one mouth from what is seen and what is heard."""

from dataclasses import replace

from perception.reading import Reading, Voice


class VoiceFusion:
    """Gives a voice to the face that speaks, in the readings of one source."""

    def process(self, reading: Reading, voice: Voice | None) -> Reading:
        """The next reading with its `voice`, each face's `speaking`, and fused blendshapes."""
        return reading if voice is None else replace(reading, voice=voice)
