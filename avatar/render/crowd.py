"""Frames of several characters, each a bust that fades into what is behind it."""

import math
from collections.abc import Sequence
from functools import lru_cache
from typing import Final

import numpy as np

from avatar.easing import lerp
from avatar.render.canvas import Canvas, intermediate_canvas
from avatar.render.context import in_context
from avatar.render.framing import (
    bust_matrix,
    head_box,
    head_size,
    model_depth,
    portrait_head,
    projected,
    visible_depth,
)
from avatar.render.gl import GL, QuadPass
from avatar.render.look import Look
from avatar.render.renderer import CharacterRenderer
from avatar.render.stage import BaseStage
from avatar.rig.animator import Animator
from avatar.rig.character import Character
from avatar.rig.pose import CharacterInstance, Pose
from avatar.rig.spine import lean_within
from perception.reading import Box, Floats, Triple

# A bust's viewport, in heights of the head from its centre. It ends above a model's own cut edge.
_BESIDE, _ABOVE = 1.3, 1.0
_MIN_BELOW, _MAX_BELOW, _CUT_MARGIN = 0.95, 1.25, 0.08
_FADE_HEIGHT: Final = 0.3

# Dual-source blending mixes what was behind the bust back in, its alpha included.
_FADE: Final = """
uniform sampler2D behind;
uniform vec4 uv_transform;
uniform vec3 fade;
layout(location = 0, index = 0) out vec4 pixel;
layout(location = 0, index = 1) out vec4 weight;

void main() {
    vec2 uv = gl_FragCoord.xy * uv_transform.xy + uv_transform.zw;
    pixel = texelFetch(behind, ivec2(uv * textureSize(behind, 0)), 0);
    weight = vec4(1.0 - fade.z * smoothstep(fade.x, fade.y, gl_FragCoord.y));
}
"""

_DISC_RADIUS: Final = 0.62
_DISC: Final = """
uniform vec3 disc;
out vec4 pixel;

void main() {
    float inside = disc.z - distance(gl_FragCoord.xy, disc.xy);
    float ring = clamp(0.035 * disc.z - inside + 0.5, 0.0, 1.0);
    vec3 colour = mix(vec3(0.13, 0.16, 0.22), vec3(0.94, 0.95, 0.96), ring);
    pixel = vec4(colour, 1.0) * clamp(inside + 0.5, 0.0, 1.0);
}
"""


class CrowdStage(BaseStage):
    """Draws instances of `characters`. One that is wholly the portrait is as `Stage` draws it.

    It needs an open context, and lasts until that closes or `release`. `aspect` is the widest
    head's width, in heights of that head.
    """

    @in_context()
    def __init__(self, characters: Sequence[Character], look: Look) -> None:
        super().__init__(characters, look)
        self._characters, self.aspect = characters, max(map(_aspect, characters))
        self._prototypes = {each: Animator(each) for each in characters}
        self._animators: dict[tuple[int, int], Animator] = {}
        with self._stack as stack:
            self._behind = intermediate_canvas(stack)
            self._fade, self._disc = QuadPass(_FADE, stack), QuadPass(_DISC, stack)
            self._stack = stack.pop_all()

    @in_context()
    def try_characters(self, characters: Sequence[Character]) -> bool:
        """Take more characters, or another order. False, with no change, if any would be freed."""
        renderers = dict(zip(map(id, self._characters), self._renderers, strict=True))
        if not renderers.keys() <= {*map(id, characters)}:
            return False
        if list(renderers) != [id(each) for each in characters[: len(renderers)]]:
            self._animators = {}
        self._renderers = [
            renderers.get(id(each)) or CharacterRenderer(each, self._look, self._stack)
            for each in characters
        ]
        self._prototypes |= {c: Animator(c) for c in characters if c not in self._prototypes}
        self._characters, self.aspect = characters, max(map(_aspect, characters))
        return True

    @in_context()
    def draw(
        self, instances: Sequence[CharacterInstance], canvas: Canvas, seconds: float | None = None
    ) -> None:
        """Cover the canvas as `Stage.draw` does."""
        keys = [(each.id, each.character) for each in instances]
        self._animators = {
            key: self._animators.get(key) or self._prototypes[self._characters[key[1]]].spawn()
            for key in keys
        }
        with self._frame(canvas) as target:
            GL.glEnable(GL.GL_SCISSOR_TEST)
            for instance in sorted(instances, key=lambda each: each.layer):
                if instance.opacity:
                    self._draw_bust(instance, target, seconds)
            GL.glDisable(GL.GL_SCISSOR_TEST)

    def face_box(self, instance: CharacterInstance, size: tuple[int, int]) -> Box:
        """Where an instance's face is on a canvas of `size`, in pixels from the top left."""
        place = _reframed(self.head_place(instance, size), instance)
        return head_box(self._characters[instance.character], *place)

    def hand_points(self, character: int, pose: Pose) -> Floats:
        """The landmarks of the hands that a pose raises, as `projected` gives them."""
        model = self._characters[character]
        hands = self._prototypes[model].body.hand_points(pose).values()
        return projected(model, np.reshape([*hands], (-1, 3)))

    def measure_arms(self) -> None:
        """Do now what would otherwise hold up the frame in which a hand is first raised."""
        for each in self._prototypes.values():
            each.body.measure()

    def has_hands(self, character: int) -> bool:
        """Whether it has the fingers to show a gesture with."""
        return "rightIndexProximal" in self._prototypes[self._characters[character]].body.arm_bones

    def depth(self, character: int) -> float:
        """Its `visible_depth`."""
        return visible_depth(self._characters[character])

    def portrait_face(self, size: tuple[int, int]) -> Box:
        """Where a portrait's face goes as it turns, before the look's zoom and offset."""
        return _portrait_face(self._characters[0], size)

    def head_place(self, instance: CharacterInstance, size: tuple[int, int]) -> Triple:
        """A head's centre in pixels from the top left, and its height, before its `reframing`."""
        x, y, head = instance.placement
        x, y, head = x * size[0], y * size[1], head * math.sqrt(size[0] * size[1])
        if instance.portrait:
            across, down, whole = portrait_head(
                self._characters[instance.character], size, self._look
            )
            portrait = across + instance.shift[0], down + instance.shift[1], whole
            x, y, head = lerp((x, y, head), portrait, instance.portrait)
        return x, y, head

    def _draw_bust(
        self, instance: CharacterInstance, target: Canvas, seconds: float | None
    ) -> None:
        character, (across, down) = self._characters[instance.character], target.size
        home = self.head_place(instance, target.size)
        x, from_top, head = _reframed(home, instance)
        y, fade_height = down - from_top, _FADE_HEIGHT * head
        # A bust that has drawn back shows more of itself, down to the same row.
        below = _hem(character, (home[1] + _MAX_BELOW * home[2] - from_top) / head)
        bust = x - _BESIDE * head, x + _BESIDE * head, y - below * head, y + _ABOVE * head
        left, right, hem, top = lerp(bust, (0, across, -fade_height, down), instance.portrait)
        left, right, bottom, top = round(left), round(right), max(0, round(hem)), round(top)
        if min(right - left, top - bottom) <= 0:
            return
        # The lean keeps within the bust's own room, less what a shift has made for the cards.
        room = (np.array([left, right, bottom, top]) - (x, x, y, y)) / head
        shift = instance.shift[0] * instance.portrait / head
        room[int(shift < 0)] += shift
        pose = lean_within(bust_matrix(character, *room), character, instance.pose)
        if pose.arms:
            left, right, top = min(left, 0), max(right, across), max(top, down)
        width, height = right - left, top - bottom
        fade_rows = max(0, round(hem + fade_height) - bottom) if instance.opacity == 1 else height
        if fade_rows:
            self._behind.resize(target.size)
            GL.glScissor(left, bottom, width, fade_rows)
            target.copy_to(self._behind)

        target.bind()
        GL.glViewport(left, bottom, width, height)
        GL.glScissor(left, bottom, width, height)
        edges = (np.array([left, right, bottom, top]) - (x, x, y, y)) / head
        camera = bust_matrix(character, *edges)
        if instance.framed:
            GL.glEnable(GL.GL_BLEND)
            GL.glBlendFunc(GL.GL_ONE, GL.GL_ONE_MINUS_SRC_ALPHA)
            self._disc.draw(disc=(x, y, _DISC_RADIUS * head))
        animator = self._animators[instance.id, instance.character]
        state = animator.evaluate(pose, seconds)
        self._renderers[instance.character].draw(state, camera, seconds)

        if fade_rows:
            GL.glScissor(left, bottom, width, fade_rows)
            GL.glBindTexture(GL.GL_TEXTURE_2D, self._behind.texture)
            GL.glEnable(GL.GL_BLEND)
            GL.glBlendFunc(GL.GL_SRC1_ALPHA, GL.GL_ONE_MINUS_SRC1_ALPHA)
            fade = hem, hem + fade_height, instance.opacity
            self._fade.draw(behind=0, uv_transform=self._behind.uv_transform, fade=fade)
            GL.glDisable(GL.GL_BLEND)


@lru_cache(maxsize=1)
def _portrait_face(character: Character, size: tuple[int, int]) -> Box:
    x, y, head = portrait_head(character, size, Look())
    width = _aspect(character) * head
    return head_box(character, x, y, head)._replace(x=x - width / 2, width=width)


def _aspect(character: Character) -> float:
    return float(np.ptp(character.head_bounds[:, 0])) / head_size(character)


def _reframed(place: Triple, instance: CharacterInstance) -> Triple:
    (x, y, head), (right, down, scale) = place, instance.reframing
    return x + right * head, y + down * head, scale * head


def _hem(character: Character, wanted: float) -> float:
    """How far below the head's centre the bust ends, in heights of the head."""
    return max(_MIN_BELOW, min(wanted, model_depth(character) - _CUT_MARGIN))
