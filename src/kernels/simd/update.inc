// What optimisers do to arrays in place.

HWY_FLATTEN void blend(float a, const float* x, float b, const float* y, float* out,
                       std::size_t count) {
  constexpr std::size_t ahead = 2048;  // past the page, where the processor's own prefetching stops
  for_each_vector(count, [&](std::size_t i, std::size_t n) HWY_ATTR {
    prefetch(x, i + ahead);
    prefetch(y, i + ahead);
    store(hn::MulAdd(splat(a), load(x + i, n), splat(b) * load(y + i, n)), out + i, n);
  });
}

HWY_FLATTEN void adam(const AdamStep& given, const float* gradient, float* mus, float* nus,
                      float* weights, std::size_t count) {
  const AdamStep step = given;  // which the stores then cannot touch
  for_each_vector(count, [&](std::size_t i, std::size_t n) HWY_ATTR {
    const Vector g = splat(step.scale) * load(gradient + i, n);
    Vector mu = load(mus + i, n);
    Vector nu = load(nus + i, n);
    mu = hn::MulAdd(splat(step.one_less_beta1), g, splat(1 - step.one_less_beta1) * mu);
    nu = hn::MulAdd(splat(step.one_less_beta2), g * g, splat(1 - step.one_less_beta2) * nu);
    store(mu, mus + i, n);
    store(nu, nus + i, n);

    const Vector p = load(weights + i, n);
    const Vector u = hn::MulAdd(splat(step.of_mu), mu, splat(step.of_g) * g) /
                     (hn::Sqrt(splat(step.of_nu) * nu) + splat(step.epsilon));
    store(hn::NegMulAdd(splat(step.rate), hn::MulAdd(splat(step.decay), p, u), p), weights + i, n);
  });
}
