"""The peers, run as their own documentation runs them, but in a process for each core.

python benchmarks/peers.py opencv PROCESSES FOLDER THRESHOLD YUNET.onnx SFACE.onnx
python benchmarks/peers.py opencv-video PROCESSES CLIP THRESHOLD YUNET.onnx SFACE.onnx
python benchmarks/peers.py dlib PROCESSES FOLDER
python benchmarks/peers.py floor PROCESSES FOLDER
python benchmarks/peers.py eigenfaces LIST.csv

The first four find and embed faces, and print their number. OpenCV runs SFace in floats, where
fewface runs it in 8 bits. The last prints how many of each person's later photos it recognised.
"""

import sys
from concurrent.futures import ProcessPoolExecutor
from functools import cache, partial
from pathlib import Path

import numpy as np

# OpenCV scans a larger photo at this size, which is that of our finest scan.
OPENCV_SIDE = 2048


def opencv_pair(threshold):
    """OpenCV's detector and recogniser, on the same weights as ours."""
    import cv2

    from fewface.runtime.weights import YUNET

    detector = cv2.FaceDetectorYN.create(str(YUNET.fetch()), "", (320, 320), threshold)
    return detector, cv2.FaceRecognizerSF.create(str(float_sface()), "")


def float_sface():
    """The published SFace with its weights dequantised, since OpenCV cannot load it otherwise."""
    from fewface.core.files import cache_folder, replacing
    from fewface.runtime.weights import SFACE

    path = cache_folder() / "sface-float.onnx"
    if path.exists():
        return path
    import onnx
    from onnx import numpy_helper
    from onnx.reference import ReferenceEvaluator

    model = onnx.load(SFACE.fetch())
    graph, steps = model.graph, []
    values = {tensor.name: numpy_helper.to_array(tensor) for tensor in graph.initializer}
    for node in graph.node:
        if all(name in values for name in node.input):
            given = {name: values[name] for name in node.input}
            [values[node.output[0]]] = ReferenceEvaluator(node).run(None, given)
        else:
            steps.append(node)
    used = sorted({name for node in steps for name in node.input} & set(values))
    inputs = [each for each in graph.input if each.name == "data"]
    constants = [numpy_helper.from_array(values[name], name) for name in used]
    model.graph.CopyFrom(onnx.helper.make_graph(steps, "sface", inputs, graph.output, constants))
    with replacing(path) as scratch:
        onnx.save(model, scratch)
    return path


def opencv_arguments():
    """Our detector's threshold and the weights' paths, so that the peer need not import fewface."""
    from fewface.detection.yunet import MIN_SCORE
    from fewface.runtime.weights import YUNET

    return MIN_SCORE, YUNET.fetch(), float_sface()


def _opencv_faces(arguments, file):
    import cv2

    if file.suffix != ".heic":
        return _opencv_faces_in(arguments, cv2.imread(str(file)))
    import pillow_heif

    return _opencv_faces_in(arguments, np.asarray(pillow_heif.open_heif(file, bgr_mode=True)))


def _opencv_frames(arguments, clip, processes, share):
    """One process's share of the frames."""
    import cv2

    capture = cv2.VideoCapture(str(clip))
    count = int(capture.get(cv2.CAP_PROP_FRAME_COUNT)) // processes
    capture.set(cv2.CAP_PROP_POS_FRAMES, share * count)
    return sum(_opencv_faces_in(arguments, capture.read()[1]) for _ in range(count))


def _opencv_faces_in(arguments, image):
    import cv2

    detector, recognizer = _opencv_models(*arguments)
    small = image
    if (factor := max(image.shape) / OPENCV_SIDE) > 1:
        small = cv2.resize(image, None, fx=1 / factor, fy=1 / factor)
    detector.setInputSize(small.shape[1::-1])
    faces = detector.detect(small)[1]
    faces = [] if faces is None else faces * max(factor, 1)
    return len([recognizer.feature(recognizer.alignCrop(image, face)) for face in faces])


@cache
def _opencv_models(threshold, yunet, sface):
    import cv2

    cv2.setNumThreads(1)
    detector = cv2.FaceDetectorYN.create(yunet, "", (320, 320), float(threshold))
    return detector, cv2.FaceRecognizerSF.create(sface, "")


def _dlib_faces(file):
    """What face_recognition's `face_encodings` does by default."""
    from PIL import Image

    detector, landmarks, encoder = _dlib_models()
    image = np.array(Image.open(file).convert("RGB"))
    shapes = [landmarks(image, box) for box in detector(image, 1)]
    return len([encoder.compute_face_descriptor(image, shape, 1) for shape in shapes])


@cache
def _dlib_models():
    from importlib.util import find_spec

    import dlib

    models = Path(find_spec("face_recognition_models").origin).with_name("models")
    return (
        dlib.get_frontal_face_detector(),
        dlib.shape_predictor(str(models / "shape_predictor_5_face_landmarks.dat")),
        dlib.face_recognition_model_v1(str(models / "dlib_face_recognition_resnet_model_v1.dat")),
    )


def _floor_faces(file):
    """The least that our decoders and networks can do: one scan, and one embedding of each box.

    It checks nothing, aligns nothing, names nobody, and misses small and turned faces.
    """
    from fewface.detection.detections import merged, shrunk
    from fewface.detection.yunet import MIN_SCORE
    from fewface.detection.yunet.network import as_bytes, look
    from fewface.encoders.model import sface
    from fewface.images.reading import read_picture

    image = read_picture(file).preview
    if max(image.size) > OPENCV_SIDE // 2:
        image, _ = shrunk(image, max(image.size) // 2)
    boxes = merged(look(as_bytes(image), MIN_SCORE))[:, 1:5]
    crops = (image.crop((x - w / 2, y - h / 2, x + w / 2, y + h / 2)) for x, y, w, h in boxes)
    return len([sface().network(as_bytes(crop.resize((112, 112), 0))) for crop in crops])


def _eigenfaces(listed):
    from PIL import Image
    from sklearn.decomposition import PCA
    from sklearn.neighbors import KNeighborsClassifier
    from sklearn.pipeline import make_pipeline

    files, labels = np.loadtxt(listed, str, delimiter=",", skiprows=1).T
    pixels = np.array([np.ravel(Image.open(file)) for file in files], float)
    learnt = np.arange(len(files)) % 10 < 5
    model = make_pipeline(PCA(0.9), KNeighborsClassifier(3)).fit(pixels[learnt], labels[learnt])
    return (model.predict(pixels[~learnt]) == labels[~learnt]).sum()


def _faces(peer, processes, source, *arguments):
    with ProcessPoolExecutor(processes := int(processes)) as pool:
        if peer == "opencv-video":
            work = partial(_opencv_frames, arguments, source, processes)
            return sum(pool.map(work, range(processes)))
        opencv = partial(_opencv_faces, arguments)
        work = {"opencv": opencv, "dlib": _dlib_faces, "floor": _floor_faces}[peer]
        files = sorted(Path(source).iterdir())
        return sum(pool.map(work, files, chunksize=1 + len(files) // 100))


if __name__ == "__main__":
    print(_eigenfaces(sys.argv[2]) if sys.argv[1] == "eigenfaces" else _faces(*sys.argv[1:]))
