#include "family/family.h"

#include <string.h>

static const family *const families[] = {&gaussian_family, &binomial_family, &poisson_family,
                                         &multinomial_family};

const family *find_family(const char *name) {
  for (size_t i = 0; i < sizeof families / sizeof(const family *); i++)
    if (strcmp(families[i]->name, name) == 0) return families[i];
  return NULL;
}
