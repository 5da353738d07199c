"""The image mathematics: arrays in, arrays out.

Images are (rows, columns) or (rows, columns, RGB), float32 in 0..1 unless a function says otherwise.
Points are (x, y), with whole numbers at pixel centres.
"""
