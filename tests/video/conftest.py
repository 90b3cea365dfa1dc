from tests.video.galleries import expressions, face, gallery, moods, people, plain_gallery  # noqa: F401
