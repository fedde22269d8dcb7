// Stamps a logo onto an image, and dims what the logo leaves uncovered. One work-item does one RGBA pixel.
kernel void stamp(global uint *image, global const uint *logo, global const uint *mask, uint count, uint options) {
  uint i = __builtin_amdgcn_workgroup_id_x() * __builtin_amdgcn_workgroup_size_x() + __builtin_amdgcn_workitem_id_x();
  if (i >= count)
    return;
  uint bgra = logo[i];
  uint rgba = (bgra & 0xff00ff00) | (bgra >> 16 & 0xff) | (bgra << 16 & 0xff0000); // a byte shuffle
  uint brightness = options >> 4 & 0x1ff;                                          // a uniform bitfield
  uint pixel = image[i];
  uint red_blue = (pixel & 0xff00ff) * brightness >> 8 & 0xff00ff;                 // 24-bit multiplies
  uint green_alpha = (pixel >> 8 & 0xff00ff) * brightness & 0xff00ff00;
  uint cover = mask[i];
  image[i] = (rgba & cover) | ((red_blue | green_alpha) & ~cover);                 // three-input logic
}
