#include "sim/myo/sites.h"

namespace motoric::sim::myo {

Sites measure_sites(const Body& body, const mjData& data) {
  const mjModel& model = body.model();
  Sites sites;
  for (std::size_t i = 0; i < site_count; ++i) {
    const int site = body.site_ids()[i];
    const int carrier = model.site_bodyid[site];
    sites[i] =
        Site::from(data.site_xpos + 3 * site, data.site_xmat + 9 * site, data.cvel + 6 * carrier,
                   data.subtree_com + 3 * model.body_rootid[carrier]);
  }
  return sites;
}

Features relate(const Site& site, const Site& origin, bool corrects_angular_velocity) {
  const Rotation relative = origin.R.transposed() * site.R;
  return {.P = site.p - origin.p,
          .A = relative.vector(),
          .W = corrects_angular_velocity ? origin.R.transposed() * (site.w - origin.w)
                                         : relative.transposed() * site.w - origin.w,
          .V = origin.R * (origin.v - site.v)};
}

}  // namespace motoric::sim::myo
