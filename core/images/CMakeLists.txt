find_package(JPEG REQUIRED)
find_package(PNG REQUIRED)

reaxis_library(images
  SOURCES decoder.cc exif.cc images.cc jpeg_decoder.cc pixel_stream.cc png_decoder.cc png_encoder.cc
  DEPS reaxis_tensor
  PRIVATE_DEPS JPEG::JPEG PNG::PNG)
