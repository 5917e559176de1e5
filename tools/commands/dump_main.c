/* exectime-dump: `exectime dump` as a small program of its own, for a device. */
#include "tools/cli/cli.h"

int main(int argc, char **argv)
{
    return cli_dump(argc, argv);
}
