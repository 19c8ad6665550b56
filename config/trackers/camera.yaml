# A params_file for a camera behind usb_cam. Copy it and change what differs.
# The puck's look comes from the calibration.
tracker:
  ros__parameters:
    tracker: camera
    puck_topic: /image_raw
