"""Rendering a synthetic person with OpenGL: wrapped diffuse and Blinn-Phong lighting, with
precomputed visibility for shadows.
"""

import ctypes
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import lru_cache

import numpy as np
from numpy.typing import NDArray
from scipy.spatial.transform import Rotation

from avatar.render.canvas import Canvas
from avatar.render.context import in_context, open_context
from avatar.render.gl import GL
from perception.names import BLENDSHAPES, BLINKS
from perception.reading import Floats, eyes_of
from workshop.faces import atlas, textures
from workshop.faces.heads import DIRECTIONS, HeadPart
from workshop.faces.people import EYES, Accessory, SyntheticPerson

_VERTEX_SHADER = """#version 330 core
uniform mat4 projection;
uniform mat3 rotation;
uniform vec3 shift, key, fill, key_colour, fill_colour, ambient;
uniform vec4 wrinkle_frame;
layout(location = 0) in vec3 position;
layout(location = 1) in vec3 normal;
layout(location = 2) in vec2 reached;
layout(location = 3) in vec2 uv;
layout(location = 4) in vec4 paint;
layout(location = 5) in float gloss;
out vec4 places, colour, light;
void main() {
    vec3 at = rotation * position + shift;
    vec3 n = normalize(rotation * normal + 1e-9);
    vec3 diffuse = key_colour * reached.x * max(dot(n, key) + 0.15, 0.0)
        + reached.y * (fill_colour * max(dot(n, fill) + 0.3, 0.0) + ambient * (0.8 + 0.2 * n.y));
    float facing = max(dot(n, normalize(key - normalize(at))), 0.0);
    float shine = gloss * pow(facing, gloss > 1.0 ? 220.0 : 22.0) * key_colour.g * reached.x;
    light = vec4(diffuse, shine);
    colour = paint;
    places = vec4(uv, (uv - wrinkle_frame.xy) / wrinkle_frame.zw);
    gl_Position = projection * vec4(at, 1.0);
}
"""
# Squares and square roots stand in for the screen's gamma.
_FRAGMENT_SHADER = """#version 330 core
uniform sampler2D skin, wrinkles;
in vec4 places, colour, light;
out vec4 result;
void main() {
    vec3 painted = texture(skin, places.xy).rgb * texture(wrinkles, places.zw).r;
    vec3 albedo = mix(max(colour.rgb, 0.0), painted, clamp(-2.0 * colour.r, 0.0, 1.0));
    result = vec4(sqrt(albedo * albedo * light.rgb + light.a) * colour.a, colour.a);
}
"""
_JAW_OPEN = BLENDSHAPES.index("jawOpen")
_TONGUE_OUT = BLENDSHAPES.index("tongueOut")


@dataclass(frozen=True)
class FaceLighting:
    """Key, fill and ambient light. A direction points at its light, in the camera's frame."""

    key: Floats
    fill: Floats
    key_colour: Floats
    fill_colour: Floats
    ambient: Floats


@dataclass(frozen=True)
class HeadView:
    """A head's place before the camera.

    `position` is the point between the eyes, in centimetres from the camera. `angles` are as
    `perception.Head` has them. `span` is the image's height at that distance, in centimetres.
    """

    position: tuple[float, float, float]
    angles: tuple[float, float, float]
    span: float

    @property
    def rotation(self) -> Floats:
        return Rotation.from_euler("YXZ", self.angles, degrees=True).as_matrix().astype(np.float32)


class FaceRenderer:
    """Draws one person at a time. It needs an OpenGL context to itself."""

    @in_context()
    def __init__(self, size: tuple[int, int]) -> None:
        self.size = size
        self._canvas = Canvas(size)
        self._program = GL.glCreateProgram()
        for kind, source in (
            (GL.GL_VERTEX_SHADER, _VERTEX_SHADER),
            (GL.GL_FRAGMENT_SHADER, _FRAGMENT_SHADER),
        ):
            shader = GL.glCreateShader(kind)
            GL.glShaderSource(shader, source)
            GL.glCompileShader(shader)
            GL.glAttachShader(self._program, shader)
        GL.glLinkProgram(self._program)
        GL.glUseProgram(self._program)
        GL.glBindVertexArray(GL.glGenVertexArrays(1))
        self._dynamic, self._static, indices = GL.glGenBuffers(3)
        GL.glBindBuffer(GL.GL_ELEMENT_ARRAY_BUFFER, indices)
        location = 0
        for buffer, widths in ((self._dynamic, (3, 3, 2)), (self._static, (2, 4, 1))):
            GL.glBindBuffer(GL.GL_ARRAY_BUFFER, buffer)
            for index, width in enumerate(widths):
                offset = ctypes.c_void_p(4 * sum(widths[:index]))
                GL.glEnableVertexAttribArray(location)
                GL.glVertexAttribPointer(
                    location, width, GL.GL_FLOAT, False, 4 * sum(widths), offset
                )
                location += 1
        for unit, name in enumerate(("skin", "wrinkles")):
            GL.glActiveTexture(GL.GL_TEXTURE1 + unit)
            GL.glBindTexture(GL.GL_TEXTURE_2D, GL.glGenTextures(1))
            GL.glTexParameteri(GL.GL_TEXTURE_2D, GL.GL_TEXTURE_MIN_FILTER, GL.GL_LINEAR)
            for wrap in (GL.GL_TEXTURE_WRAP_S, GL.GL_TEXTURE_WRAP_T):
                GL.glTexParameteri(GL.GL_TEXTURE_2D, wrap, GL.GL_CLAMP_TO_EDGE)
            GL.glUniform1i(self._uniform(name), 1 + unit)
        left, top, width, height = textures.WRINKLE_REGION
        corner = atlas.to_uv(np.array([left, top], np.float32))
        frame = (*corner, width / atlas.WIDTH, height / atlas.HEIGHT)
        GL.glUniform4f(self._uniform("wrinkle_frame"), *frame)
        for feature in (GL.GL_DEPTH_TEST, GL.GL_BLEND):
            GL.glEnable(feature)
        GL.glBlendFunc(GL.GL_ONE, GL.GL_ONE_MINUS_SRC_ALPHA)

    @in_context()
    def set_person(self, person: SyntheticPerson) -> None:
        """Make this the person that `draw` draws."""
        self.person = person
        rig = person.rig
        self._opaque_count = 6 * int((rig.parts[rig.quads[:, 0]] != HeadPart.LASHES).sum())
        self._set_accessories(())
        skin = (np.clip(person.skin, 0, 1) * 255).astype(np.uint8)
        self._upload(0, skin, GL.GL_RGB8, GL.GL_RGB, GL.GL_UNSIGNED_BYTE)

        self._eyes = [(np.flatnonzero(rig.parts == eye), person.eye_centre(eye)) for eye in EYES]
        self._between_eyes = np.mean([centre for _, centre in self._eyes], axis=0)
        self._between_eyes[2] += 1.2
        self._inside = np.flatnonzero(
            np.isin(rig.parts, (HeadPart.MOUTH, HeadPart.TONGUE, HeadPart.TEETH))
        )
        self._front_teeth = person.vertices[rig.parts == HeadPart.TEETH, 2].max() - 0.5
        normals = rig.normals(rig.vertices)
        facing = np.maximum(DIRECTIONS @ normals.T, 0) + 1e-9
        self._ambient_occlusion = (facing * rig.visibility).sum(axis=0) / facing.sum(axis=0)

    @in_context()
    def set_arms(self, arms: Sequence[Accessory], view: HeadView) -> None:
        """Draw these too. They are placed from the point between the eyes, on level axes."""
        self._set_accessories(
            arm._replace(
                vertices=arm.vertices @ view.rotation + self._between_eyes,
                normals=arm.normals @ view.rotation,
            )
            for arm in arms
        )

    def _set_accessories(self, others: Iterable[Accessory]) -> None:
        """The person's glasses and the `others`, all in the head's frame."""
        person = self.person
        quads, static = person.rig.quads, np.column_stack([person.uv, person.materials])
        self._accessories = []
        for each in filter(None, (person.glasses, *others)):
            pairs = np.ones((len(each.vertices), 2), np.float32)
            quads = np.concatenate([quads, each.quads + len(static)])
            static = np.concatenate([static, np.column_stack([pairs, each.materials])])
            self._accessories.append(np.column_stack([each.vertices, each.normals, pairs]))
        triangles = np.ascontiguousarray(quads[:, [0, 1, 2, 0, 2, 3]], np.uint32)
        self._count = triangles.size
        GL.glBufferData(GL.GL_ELEMENT_ARRAY_BUFFER, triangles, GL.GL_STATIC_DRAW)
        GL.glBindBuffer(GL.GL_ARRAY_BUFFER, self._static)
        GL.glBufferData(GL.GL_ARRAY_BUFFER, static, GL.GL_STATIC_DRAW)

    @in_context()
    def draw(self, weights: Floats, view: HeadView, lighting: FaceLighting) -> NDArray[np.uint8]:
        """The person, as premultiplied BGRA."""
        person, rotation = self.person, view.rotation
        vertices = person.posed(weights)
        gazes = Rotation.from_euler("YX", eyes_of(weights), degrees=True).as_matrix()
        for (ball, centre), blink, gaze in zip(self._eyes, BLINKS, gazes, strict=True):
            vertices[ball] = (vertices[ball] - centre) @ gaze.T + centre
            # Lids move in straight lines, and would cut through an eyeball that stayed put.
            vertices[ball, 2] -= 0.06 + 0.5 * min(1.6 * weights[blink], 1)
        dynamic = np.column_stack(
            [
                vertices,
                person.rig.normals(vertices),
                *self._shadows(vertices, weights, lighting.key @ rotation),
            ]
        )
        GL.glBindBuffer(GL.GL_ARRAY_BUFFER, self._dynamic)
        dynamic = np.concatenate([dynamic, *self._accessories], dtype=np.float32)
        GL.glBufferData(GL.GL_ARRAY_BUFFER, dynamic, GL.GL_STREAM_DRAW)
        self._upload(1, person.wrinkles.shade(weights), GL.GL_R32F, GL.GL_RED, GL.GL_FLOAT)

        distance = -view.position[2]
        focal, near, far = 2 * distance / view.span, max(distance - 25, 1), distance + 30
        projection = np.diag(
            [focal * self.size[1] / self.size[0], focal, (near + far) / (near - far), 0]
        )
        projection[2, 3], projection[3, 2] = 2 * near * far / (near - far), -1
        GL.glUniformMatrix4fv(self._uniform("projection"), 1, True, projection.astype(np.float32))
        GL.glUniformMatrix3fv(self._uniform("rotation"), 1, True, rotation)
        GL.glUniform3f(self._uniform("shift"), *(view.position - rotation @ self._between_eyes))
        for name, vector in vars(lighting).items():
            GL.glUniform3f(self._uniform(name), *vector)

        self._canvas.bind()
        GL.glClearColor(0, 0, 0, 0)
        GL.glClear(GL.GL_COLOR_BUFFER_BIT | GL.GL_DEPTH_BUFFER_BIT)
        GL.glEnable(GL.GL_CULL_FACE)
        GL.glDrawElements(GL.GL_TRIANGLES, self._opaque_count, GL.GL_UNSIGNED_INT, None)
        GL.glDisable(GL.GL_CULL_FACE)
        rest = ctypes.c_void_p(4 * self._opaque_count)
        GL.glDrawElements(
            GL.GL_TRIANGLES, self._count - self._opaque_count, GL.GL_UNSIGNED_INT, rest
        )
        return self._canvas.read_rgba()

    def project(self, point: tuple[float, float, float], view: HeadView) -> complex:
        """The pixel, as x + iy, at which a point of the head's frame is drawn."""
        x, y, z = view.rotation @ (point - self._between_eyes) + view.position
        scale = self.size[1] / view.span * view.position[2] / z
        return complex(self.size[0] / 2 + x * scale, self.size[1] / 2 - y * scale)

    def _shadows(self, vertices: Floats, weights: Floats, key: Floats) -> tuple[Floats, Floats]:
        """How much of the key light, and of the rest, reaches each vertex."""
        nearness = np.exp(30 * (DIRECTIONS @ key))
        nearest = np.argsort(nearness)[-3:]
        direct = nearness[nearest] @ self.person.rig.visibility[nearest] / nearness[nearest].sum()
        around = self._ambient_occlusion.copy()
        # The resting head's shadows say nothing of an open mouth, or of eyes that have turned.
        x, _, z = vertices[self._inside].T
        front = self._front_teeth - 1.6 * weights[_JAW_OPEN]
        depth = np.maximum(front - z + 0.03 * x**2, 0)
        lit = np.exp(-depth / (1.0 + 1.6 * weights[_JAW_OPEN] + weights[_TONGUE_OUT]))
        direct[self._inside], around[self._inside] = 0.7 * lit * max(key[2], 0), 0.9 * lit
        for ball, centre in self._eyes:
            under_lid = atlas.ramp(vertices[ball, 1] - centre[1], 0.75, -0.15)
            direct[ball] = (0.1 + 0.8 * under_lid) * atlas.ramp(key[2], 0.3, 0.8)
            around[ball] = 0.25 + 0.55 * under_lid
        return direct, around

    def _uniform(self, name: str) -> int:
        return int(GL.glGetUniformLocation(self._program, name))

    def _upload(self, unit: int, pixels: np.ndarray, stored: int, channels: int, kind: int) -> None:
        GL.glActiveTexture(GL.GL_TEXTURE1 + unit)
        size = pixels.shape[1::-1]
        pixels = np.ascontiguousarray(pixels)
        GL.glTexImage2D(GL.GL_TEXTURE_2D, 0, stored, *size, 0, channels, kind, pixels)


@lru_cache(maxsize=1)
def open_renderer(size: tuple[int, int]) -> FaceRenderer:
    """This process's offscreen renderer. Asking for another size ends the last one."""
    open_context(size, visible=False)
    return FaceRenderer(size)
