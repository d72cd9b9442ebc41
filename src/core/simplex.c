#include "core/simplex.h"

#include <math.h>

#include "core/vectors.h"

static int steepest_share(int count, int fixed, const double *gradient) {
  int best = fixed == 0;
  for (int j = 0; j < count; j++)
    if (j != fixed && gradient[j] < gradient[best]) best = j;
  return best;
}

/* Each step moves weight to the share with the lowest gradient, from the one where that gains most.
 */
void minimise_on_simplex(matrix hessian, int fixed, double *gradient, double *shares) {
  const int count = hessian.rows;
  for (int step = 0; step < 100 * count; step++) {
    const int to = steepest_share(count, fixed, gradient);
    int from = -1;
    double most_gain = 1e-15, moved = 0;
    for (int j = 0; j < count; j++) {
      const double slope = gradient[j] - gradient[to];
      if (j == fixed || !(slope > 0)) continue;
      const double bend = *cell(hessian, j, j) + *cell(hessian, to, to) - 2 * *cell(hessian, j, to);
      const double move = bend * shares[j] > slope ? slope / bend : shares[j];
      const double gain = move * (slope - bend * move / 2);
      if (gain <= most_gain) continue;
      most_gain = gain;
      from = j;
      moved = move;
    }
    if (from < 0) return;
    shares[from] -= moved;
    shares[to] = fmin(shares[to] + moved, 1);
    vector_add_scaled(count, moved, column_of(hessian, to), gradient);
    vector_add_scaled(count, -moved, column_of(hessian, from), gradient);
  }
}
