#include "method/method.h"

#include <math.h>
#include <string.h>

static const method methods[] = {
    {"adaptive", solve_adaptive, .lambda = NAN, .recalibrates = true},
    {"classical", solve_root, .lambda = 0},
    {"naive", solve_root, .lambda = 1, .fills_in = true},
    {"ppi_plusplus", solve_root, .lambda = NAN},
    {"dsl", solve_root, .lambda = 1},
    {"ppi", solve_ppi, .lambda = 1},
    {"ppi_a", solve_ppi_all, .lambda = 1},
    {"chen", solve_chen, .lambda = NAN},
    {"pdc", solve_pdc, .lambda = NAN, .one_step = true},
    {"pspa", solve_pspa, .lambda = NAN, .one_step = true},
    {"postpi_analytic", solve_postpi_analytic, .lambda = 1},
    {"postpi_boot", solve_postpi_bootstrap, .lambda = 1},
};

const method *find_method(const char *name) {
  for (size_t i = 0; i < sizeof methods / sizeof methods[0]; i++)
    if (strcmp(methods[i].name, name) == 0) return methods + i;
  return NULL;
}
