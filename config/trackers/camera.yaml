# A params_file for a red puck under a camera behind usb_cam. Copy it and change what differs.
tracker:
  ros__parameters:
    tracker: camera
    puck_topic: /image_raw
    puck_look: colour
    puck_hue: 0
