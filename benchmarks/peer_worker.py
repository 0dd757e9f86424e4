"""Runs one MediaPipe model for `benchmarks.harness`, in an environment that holds only MediaPipe.

The arguments are the name of one of the functions below, and its own arguments.
Each line of input names a .npy file of BGR frames and their rate; each line of output answers it.
"""

import json
import sys
import time
from collections.abc import Callable
from contextlib import AbstractContextManager
from typing import Any

import mediapipe
import numpy as np

Step = Callable[[np.ndarray, float], dict[str, Any] | None]


def face_landmarker(bundle: str) -> tuple[AbstractContextManager[Any], Step]:
    vision = mediapipe.tasks.vision
    model = vision.FaceLandmarker.create_from_options(
        vision.FaceLandmarkerOptions(
            base_options=mediapipe.tasks.BaseOptions(model_asset_path=bundle),
            running_mode=vision.RunningMode.VIDEO,
            output_face_blendshapes=True,
            output_facial_transformation_matrixes=True,
        )
    )

    def step(rgb: np.ndarray, seconds: float) -> dict[str, Any] | None:
        image = mediapipe.Image(mediapipe.ImageFormat.SRGB, rgb)
        result = model.detect_for_video(image, round(seconds * 1000))
        if not result.face_blendshapes:
            return None
        height, width, _ = rgb.shape
        return {
            "points": [(p.x * width, p.y * height, p.z * width) for p in result.face_landmarks[0]],
            "shapes": {shape.category_name: shape.score for shape in result.face_blendshapes[0]},
            "rotation": result.facial_transformation_matrixes[0][:3, :3].tolist(),
        }

    return model, step


def face_mesh() -> tuple[AbstractContextManager[Any], Step]:
    model = mediapipe.solutions.face_mesh.FaceMesh(refine_landmarks=True)
    return model, lambda rgb, _: {} if model.process(rgb).multi_face_landmarks else None


def holistic() -> tuple[AbstractContextManager[Any], Step]:
    model = mediapipe.solutions.holistic.Holistic()

    def step(rgb: np.ndarray, _: float) -> dict[str, Any]:
        result, (height, width, _) = model.process(rgb), rgb.shape
        parts = result.left_hand_landmarks, result.right_hand_landmarks, result.pose_landmarks
        return {
            name: part
            and [(p.x * width, p.y * height, p.z * width, p.visibility) for p in part.landmark]
            for name, part in zip(("left", "right", "pose"), parts, strict=True)
        }

    return model, step


def main() -> None:
    for line in sys.stdin:
        path, rate = json.loads(line)
        model, step = globals()[sys.argv[1]](*sys.argv[2:])
        faces, costs = [], []
        with model:
            for index, frame in enumerate(np.load(path, mmap_mode="r")):
                # The change to RGB is not counted against the peer.
                rgb = np.ascontiguousarray(frame[..., ::-1])
                start = time.process_time()
                faces.append(step(rgb, index / rate))
                costs.append(time.process_time() - start)
        print(json.dumps([faces, costs]), flush=True)


if __name__ == "__main__":
    main()
