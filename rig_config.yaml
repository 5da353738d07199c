# A RealBlur rig. docs/configuration.md explains each key.

# The version of this file's layout.
format: 1

# Serial numbers by role. `realblur doctor` prints them.
cameras:
  # The body that sees the reflection and always takes the short exposure.
  sharp: ""
  # The body that sees straight through and takes the long exposure.
  blur: ""

# The serial device that releases both shutters.
trigger:
  # rts_dtr (an opto-coupler cable: DTR is focus, RTS is shutter), lcus (a USB relay), esper (a TriggerBox) or
  # custom (the bytes below).
  kind: "rts_dtr"
  # The serial device. `realblur doctor` lists those that it finds.
  port: "/dev/ttyUSB0"
  # How long focus is closed before the shutter.
  focus_ms: 50
  # How long the shutter stays closed.
  hold_ms: 100
  # lcus only: the relay wired to both cameras' focus. 0 if focus is tied to the shutter.
  focus_relay: 1
  # lcus only: the relay wired to both cameras' shutter.
  shutter_relay: 2
  # custom only.
  baud: 9600
  # esper and custom only: the wait after opening the port, which resets an Arduino.
  startup_ms: 2000
  # custom only: what closes focus, in hexadecimal, such as 46 for the letter F. Empty if the device does it.
  focus_bytes: ""
  # custom only: what closes the shutter.
  shutter_bytes: ""
  # custom only: what opens every line. Empty if the device does it.
  open_bytes: ""

# How each scene is shot.
exposure:
  # Seconds. Both cameras use it for the reference pair.
  sharp_shutter: "1/80"
  # Seconds. The blur camera's ISO is divided by the ratio of the two speeds.
  blur_shutter: "1/2"
  # The neutral-density filter on the blur camera, such as 3 for an ND8. That camera's ISO rises by as much.
  filter_stops: 0.0
  # The sharp camera's ISO, or auto to find it for each scene from test shots.
  iso: "auto"
  # Daylight, Shade, Cloudy, Tungsten or Flash. Never automatic: it must not change within a scene.
  white_balance: "Daylight"
  # Whether each scene begins with a reference pair. If not, the calibration alone starts the alignment.
  reference: true
  # Blur pairs in each scene.
  pairs_per_scene: 20

# Where the scene lies in the cameras' pictures. `realblur calibrate` writes this.
frame:
  # The size of the cameras' pictures. A Sony body's full-frame files also fit its APS-C layout.
  width: 5168
  height: 3448
  # Whether the sharp camera's picture is flipped left to right against the blur camera's.
  mirrored: true
  # The part that both cameras see clear of the box, in pixels of the un-mirrored frame.
  crop:
    left: 953
    top: 0
    width: 2721
    height: 3094
  # Whether PNG, TIFF and JPEG frames are proportional to light. If so they make RealBlur-R, as raw files do.
  linear: false
  # For PNG or TIFF frames that are undeveloped mosaics, their first 2 x 2 pixels: RGGB, BGGR, GRBG or GBRG.
  bayer: "none"
  # The value of black in linear frames and mosaics. Raw files state their own.
  black_level: 0
  # Where PNG and TIFF frames clip, such as 4095 for 12 bits in a 16-bit file. auto is the file's full range.
  white_level: "auto"
  # How far right and down a raw file shows things from where its JPEG does. Ingest says if it needs one.
  raw_offset: [0.0, 0.0]

# The lenses and their relative pose. `realblur calibrate` writes this. `none` for a rig that has none yet.
calibration:
  # The bodies that were calibrated. Real capture refuses any others. Empty for the paper's own rig.
  made_for:
    # The body that sees the reflection and always takes the short exposure.
    sharp: ""
    # The body that sees straight through and takes the long exposure.
    blur: ""
  # OpenCV's lens model without tangential terms, in pixels of the cropped, un-mirrored frame.
  sharp:
    fx: 3142.21
    fy: 3148.71
    cx: 1670.44
    cy: 1736.89
    k1: -0.144495
    k2: 0.080486
    k3: -0.012636
  blur:
    fx: 3131.45
    fy: 3130.31
    cx: 1637.93
    cy: 1692.24
    k1: -0.137183
    k2: 0.045511
    k3: 0.034364
  # A point X in the sharp camera's axes is R X + t in the blur camera's. R as a rotation vector, in radians.
  rotation: [-0.02505, 0.00631, -0.00556]
  translation_mm: [-6.389, -3.853, 3.505]

# How pairs are processed and judged.
pipeline:
  # precise, or paper for the published method.
  mode: "precise"
  # The output is this many times smaller than the crop on each axis: 1, 2, 4 or 8.
  downsample: 4
  # The limits of the verdict. Those in output pixels are, when auto, as given here for a downsample of 4, and
  # grow with the output. This one is for the sharp frame's smear: 5.
  max_smear_px: "auto"
  # The blur's extent: 160, which is a fifth of the frame and about the most that can be measured.
  max_blur_px: "auto"
  # The estimated alignment error: 0.65. Not applied in paper mode, nor to moving scenes.
  max_error_px: "auto"
  # The difference in focus, as a Gaussian's sigma: 1.35, and 0.9 for a reference pair.
  max_defocus_px: "auto"
  # How far the sharp frame's pose is from the shake's path: 3.5.
  max_off_path_px: "auto"
  # What the calibration leaves unexplained of a reference pair: 2.
  max_calibration_misfit_px: "auto"
  # The share of the frame in which something moved: 0.015.
  max_moved_share: "auto"
  # The share of the blurred image's detail that re-blurring does not explain: 0.4, and 0.45 in moving scenes.
  max_mismatch: "auto"
  # For align, how many times more fine detail the blurred picture may have than the sharp one: 2.
  max_swapped: "auto"
  # The share of the frame that has detail to align by: 0.05.
  min_texture: "auto"
  # The difference in brightness, against the reference pair's: 0.6.
  max_exposure_stops: "auto"
  # The difference in exposure that the files' settings imply: 0.7.
  max_settings_stops: "auto"
  # The light of a frame's brightest parts, where 1 is white: 0.004.
  min_light: "auto"
  # The share of a frame that is clipped: 0.5.
  max_clipped: "auto"
  # static rejects a pair in which something moved. moving keeps it, and marks the movement in its mask.
  scenes: "static"

# Used only with --mock.
simulator:
  # Shrinks the simulated sensors, and the frame and calibration with them. 1 is true size.
  sensor_scale: 1.0
  # A folder of photographs to use as scenes. Empty draws night streets.
  photos: ""
  # Also: near_things, empty_sky, lamps, pulsing_lamps, reflections, flare, jpeg_engine, rolling_shutter,
  # soft_corners, posts, overhangs, wind, traffic and travel.
  flaws: ["slide", "creep", "vignetting", "miscalibration", "flicker"]
  # A gyroscope's log to take the shakes' shapes from: lines of nanoseconds and three rates. Empty makes them up.
  shakes: ""
  # As the camera's RAW File Type.
  compressed_raw: true
  # Another seed gives other scenes, shakes and flaws.
  seed: 0
