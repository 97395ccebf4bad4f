package cli

import (
	"context"
	"errors"
	"time"

	"github.com/spf13/cobra"

	"github.com/bpfprof/bpfprof/internal/app/agent"
)

func init() { register(newAgentCommand) }

func newAgentCommand(std *streams) *cobra.Command {
	var flags agentFlags
	cmd := &cobra.Command{
		Use:   "agent [flags]",
		Short: "Profile continuously, for OpenTelemetry, Prometheus or a flight recorder",
		Long: `Agent samples call stacks at a low rate until it is stopped, and cuts a profile
at every interval. With no target it samples the whole machine.

Give it any of --otlp, --dir and --metrics. It sends and listens nowhere else.
The OTEL_EXPORTER_OTLP_* variables set the endpoint, headers, TLS, compression
and timeout. While the collector is away, sampling goes on and profiles wait in
a bounded queue. SIGTERM and SIGINT deliver what is left.`,
		Example: `  bpfprof agent --otlp http://localhost:4318 --label cluster=edge
  bpfprof agent --dir /var/lib/bpfprof --keep 24h --keep 2G -z
  bpfprof agent --metrics 127.0.0.1:9464`,
		Args: func(_ *cobra.Command, args []string) error {
			if len(args) > 0 { // not quoted: it may be a URL with a password
				return errors.New("agent takes only flags: a URL goes after --otlp, and a running process after -p")
			}
			return nil
		},
		RunE: func(cmd *cobra.Command, _ []string) error {
			flags.symbols.config = std.config
			options, err := flags.options(cmd.Flags())
			if err != nil {
				return err
			}
			options.Log = std.say
			useCores(1)
			keepHeapWithin(50)
			calmRuntimeMonitor()
			return runAgent(options)
		},
	}
	flags.addTo(cmd.Flags())
	return cmd
}

// runAgent stops at the first signal, and gives up at a later one that is not merely its echo.
func runAgent(options agent.Options) error {
	signals := catchRecordSignals(false)
	ctx, stop := context.WithCancel(context.Background())
	defer stop()
	done := make(chan error, 1)
	go func() { done <- agent.Run(ctx, options) }()
	var stopped time.Time
	for {
		select {
		case err := <-done:
			return err
		case <-signals:
			if stop(); stopped.IsZero() {
				stopped = time.Now()
			} else if time.Since(stopped) > time.Second {
				return errors.New("interrupted again before everything was delivered")
			}
		}
	}
}
