"""The script that someone would write with MediaPipe alone, for `benchmarks.analyze`.

Its arguments are the model, the output, and a video or a folder of photos.
"""

import json
import sys
from collections.abc import Iterator
from pathlib import Path

import cv2
import mediapipe
import numpy as np


def pictures(source: Path) -> Iterator[tuple[np.ndarray, int]]:
    if source.is_dir():
        yield from ((cv2.imread(str(path)), 0) for path in sorted(source.iterdir()))
        return
    video = cv2.VideoCapture(str(source))
    while (picture := video.read()[1]) is not None:
        yield picture, round(video.get(cv2.CAP_PROP_POS_MSEC))


def main() -> None:
    bundle, output, source = map(Path, sys.argv[1:])
    vision, photos = mediapipe.tasks.vision, source.is_dir()
    options = vision.FaceLandmarkerOptions(
        base_options=mediapipe.tasks.BaseOptions(model_asset_path=str(bundle)),
        running_mode=vision.RunningMode.IMAGE if photos else vision.RunningMode.VIDEO,
        output_face_blendshapes=True,
        output_facial_transformation_matrixes=True,
    )
    with vision.FaceLandmarker.create_from_options(options) as model, output.open("w") as file:
        for picture, milliseconds in pictures(source):
            rgb = cv2.cvtColor(picture, cv2.COLOR_BGR2RGB)
            image = mediapipe.Image(mediapipe.ImageFormat.SRGB, rgb)
            found = model.detect(image) if photos else model.detect_for_video(image, milliseconds)
            faces = [{s.category_name: s.score for s in face} for face in found.face_blendshapes]
            print(json.dumps({"faces": faces}), file=file)


if __name__ == "__main__":
    main()
