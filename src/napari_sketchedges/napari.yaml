name: napari-sketchedges
display_name: Sketch Edges
visibility: public
categories: [Segmentation, Image Processing, Annotation, Measurement]

contributions:
  commands:
    - id: napari-sketchedges.workbench
      python_name: napari_sketchedges.widgets.docks.workbench:Workbench
      title: All steps
    - id: napari-sketchedges.detect
      python_name: napari_sketchedges.widgets.docks.detect:DetectWidget
      title: Detect
    - id: napari-sketchedges.thin
      python_name: napari_sketchedges.widgets.docks.thin:ThinWidget
      title: Thin edges
    - id: napari-sketchedges.contours
      python_name: napari_sketchedges.widgets.docks.contours:ContoursWidget
      title: Group contours
    - id: napari-sketchedges.regions
      python_name: napari_sketchedges.widgets.docks.regions:RegionsWidget
      title: Regions
    - id: napari-sketchedges.measure
      python_name: napari_sketchedges.widgets.docks.measure:MeasureWidget
      title: Measure
    - id: napari-sketchedges.train
      python_name: napari_sketchedges.widgets.docks.train:TrainWidget
      title: Train
    - id: napari-sketchedges.evaluate
      python_name: napari_sketchedges.widgets.docks.evaluate:EvaluateWidget
      title: Evaluate
    - id: napari-sketchedges.batch
      python_name: napari_sketchedges.widgets.docks.batch:BatchWidget
      title: Batch
    - id: napari-sketchedges.read
      python_name: napari_sketchedges.widgets.hooks.readers:get_reader
      title: Open an image, a folder of annotations or a model
    - id: napari-sketchedges.read_analysis
      python_name: napari_sketchedges.widgets.hooks.analyses:get_reader
      title: Open an analysis
    - id: napari-sketchedges.write_contours
      python_name: napari_sketchedges.widgets.hooks.writers:write_shapes
      title: Save shapes as contours
    - id: napari-sketchedges.sample_coffee
      python_name: napari_sketchedges.widgets.hooks.samples:coffee
      title: Open the sample coffee
    - id: napari-sketchedges.sample_astronaut
      python_name: napari_sketchedges.widgets.hooks.samples:astronaut
      title: Open the sample astronaut
    - id: napari-sketchedges.sample_coins
      python_name: napari_sketchedges.widgets.hooks.samples:coins
      title: Open the sample coins
    - id: napari-sketchedges.sample_gravel
      python_name: napari_sketchedges.widgets.hooks.samples:gravel
      title: Open the sample gravel
    - id: napari-sketchedges.sample_synthetic_cells
      python_name: napari_sketchedges.widgets.hooks.samples:synthetic_cells
      title: Open the sample synthetic cells

  widgets:
    - {command: napari-sketchedges.workbench, display_name: All steps, tabify: true}
    - {command: napari-sketchedges.detect, display_name: Detect, tabify: true}
    - {command: napari-sketchedges.train, display_name: Train, tabify: true}
    - {command: napari-sketchedges.regions, display_name: Regions, tabify: true}
    - {command: napari-sketchedges.contours, display_name: Group contours, tabify: true}
    - {command: napari-sketchedges.measure, display_name: Measure, tabify: true}
    - {command: napari-sketchedges.batch, display_name: Batch, tabify: true}
    - {command: napari-sketchedges.evaluate, display_name: Evaluate, tabify: true}
    - {command: napari-sketchedges.thin, display_name: Thin edges, tabify: true}

  menus:
    napari/layers/filter:
      - command: napari-sketchedges.detect
      - command: napari-sketchedges.thin
    napari/layers/segment:
      - command: napari-sketchedges.detect
      - command: napari-sketchedges.contours
      - command: napari-sketchedges.regions
    napari/layers/annotate:
      - command: napari-sketchedges.train
    napari/layers/measure:
      - command: napari-sketchedges.measure
      - command: napari-sketchedges.evaluate

  readers:
    - command: napari-sketchedges.read
      filename_patterns:
        ["*.sketchedges", "*dataset.json", "*.zarr",
         "*.tif", "*.tiff", "*.btf", "*.tf8", "*.lsm", "*.stk", "*.svs", "*.ndpi", "*.qptiff",
         "*.h5", "*.hdf5", "*.hdf", "*.nd2", "*.lif", "*.czi", "*.mrc", "*.mrcs", "*.rec", "*.st"]
      accepts_directories: true

    - command: napari-sketchedges.read_analysis
      filename_patterns: ["*.sketchanalysis"]
  writers:
    - command: napari-sketchedges.write_contours
      display_name: GeoJSON for QuPath
      layer_types: [shapes]
      filename_extensions: [".geojson"]
    - command: napari-sketchedges.write_contours
      display_name: ImageJ ROIs
      layer_types: [shapes]
      filename_extensions: [".zip"]
    # Plain .svg and .csv are left to napari's own writers, which save the colours and the vertices.
    - command: napari-sketchedges.write_contours
      display_name: Contours as SVG
      layer_types: [shapes]
      filename_extensions: [".contours.svg"]
    - command: napari-sketchedges.write_contours
      display_name: Contour measurements
      layer_types: [shapes]
      filename_extensions: [".measurements.csv"]

  sample_data:
    - command: napari-sketchedges.sample_coffee
      key: coffee
      display_name: Coffee (photograph)
    - command: napari-sketchedges.sample_astronaut
      key: astronaut
      display_name: Astronaut (photograph)
    - command: napari-sketchedges.sample_coins
      key: coins
      display_name: Coins
    - command: napari-sketchedges.sample_gravel
      key: gravel
      display_name: Gravel
    - command: napari-sketchedges.sample_synthetic_cells
      key: synthetic_cells
      display_name: Synthetic cells, with their truth
