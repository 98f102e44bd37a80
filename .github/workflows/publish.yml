name: Publish

on:
  push:
    tags: ["v*"]

jobs:
  build:
    runs-on: ubuntu-latest
    steps:
      - uses: actions/checkout@v4
      - uses: actions/setup-python@v5
        with:
          python-version: "3.11"
      - name: Build, and try the wheel
        run: |
          pip install build
          python -m build
          pip install "dist/napari_sketchedges-${GITHUB_REF_NAME#v}-py3-none-any.whl"
          npe2 validate napari-sketchedges
          python -c "import napari_sketchedges as se, skimage; assert se.detect_edges(skimage.data.coins()).thin.any()"
      - uses: actions/upload-artifact@v4
        with:
          name: dist
          path: dist

  publish:
    needs: build
    runs-on: ubuntu-latest
    environment: release
    permissions:
      id-token: write # Trusted publishing, so that no token is stored.
    steps:
      - uses: actions/download-artifact@v4
        with:
          name: dist
          path: dist
      - uses: pypa/gh-action-pypi-publish@release/v1
