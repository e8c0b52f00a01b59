package render

import (
	"bytes"
	"fmt"
	"html/template"
	"image/color"
	"math"

	"gonum.org/v1/plot"
	"gonum.org/v1/plot/font"
	"gonum.org/v1/plot/plotter"
	"gonum.org/v1/plot/vg"
	"gonum.org/v1/plot/vg/draw"
	"gonum.org/v1/plot/vg/vgsvg"

	"github.com/tutti-mpi/tutti/tools/bench/measure"
)

// curve is one line of a plot, and one column of the table under it.
type curve struct {
	Name   string
	RGBA   color.RGBA
	Style  string    // "solid", "dashed" or "broad"
	Values []float64 // by row; 0 where there is none
}

func (c curve) Color() string { return fmt.Sprintf("#%02x%02x%02x", c.RGBA.R, c.RGBA.G, c.RGBA.B) }

var palette = []color.RGBA{
	{0, 114, 178, 255}, {230, 159, 0, 255}, {0, 158, 115, 255}, {204, 121, 167, 255}, {213, 94, 0, 255}, {86, 180, 233, 255},
	{106, 61, 154, 255}, {140, 86, 75, 255}, {160, 170, 30, 255}, {0, 0, 0, 255}, {230, 30, 140, 255}, {0, 90, 50, 255},
}

// curves returns the times of one operation. The tuner's curve is wide and drawn first, so that it shows behind the chosen algorithm's.
func curves(rows []measure.Row) (list []curve) {
	add := func(name, style string, value func(measure.Row) float64) {
		c := curve{Name: name, Style: style, RGBA: palette[max(0, len(list)-1)%len(palette)]}
		if style == "broad" {
			c.RGBA = color.RGBA{190, 190, 190, 255}
		}
		for _, row := range rows {
			c.Values = append(c.Values, value(row))
		}
		list = append(list, c)
	}
	own := func(row measure.Row) float64 { return row.Micros }
	if rows[0].Peer != 0 {
		add("one message", "solid", own)
	} else {
		add(choiceTitle, "broad", own)
	}
	forced, byHand := names(rows)
	for _, name := range forced {
		add(name, "solid", func(row measure.Row) float64 { return find(row.Forced, name) })
	}
	for _, name := range byHand {
		add(name+", by hand", "dashed", func(row measure.Row) float64 { return find(row.ByHand, name) })
	}
	return list
}

// plotSVG plots curves against size, both on logarithmic scales. Only numbers get into it, so it is safe as HTML.
func plotSVG(rows []measure.Row, list []curve, unit string) (template.HTML, error) {
	p := plot.New()
	p.Y.Label.Text, p.Y.Scale, p.Y.Tick.Marker = unit, plot.LogScale{}, plot.TickerFunc(roundTicks)
	p.Y.Label.TextStyle.Font = font.Font{Typeface: "Liberation", Variant: "Sans", Size: 10}
	p.X.Tick.Label.Font, p.Y.Tick.Label.Font = p.Y.Label.TextStyle.Font, p.Y.Label.TextStyle.Font
	x := func(i int) float64 { return math.Log2(float64(max(1, rows[i].Bytes))) }
	var ticks plot.ConstantTicks
	for i := 0; i < len(rows); i += 1 + len(rows)/13 {
		ticks = append(ticks, plot.Tick{Value: x(i), Label: size(rows[i].Bytes)})
	}
	p.X.Tick.Marker = ticks
	grid := plotter.NewGrid()
	grid.Vertical.Color, grid.Horizontal.Color = color.Gray{235}, color.Gray{235}
	p.Add(grid)
	for place, c := range list {
		var points plotter.XYs
		aside := 0.0
		if len(rows) == 1 { // lone points would hide each other
			aside = float64(place) - float64(len(list)-1)/2
			p.X.Min, p.X.Max = x(0)-float64(len(list)), x(0)+float64(len(list))
		}
		for i, value := range c.Values {
			if value > 0 {
				points = append(points, plotter.XY{X: x(i) + aside, Y: value})
			}
		}
		line, dots, err := plotter.NewLinePoints(points)
		if err != nil {
			return "", err
		}
		line.Color, dots.Color, dots.Shape, dots.Radius = c.RGBA, c.RGBA, draw.CircleGlyph{}, 2
		switch c.Style {
		case "broad":
			line.Width, dots.Radius = 6, 5
		case "dashed":
			line.Dashes = []vg.Length{4, 3}
		}
		p.Add(line, dots)
	}
	p.Y.Min, p.Y.Max = p.Y.Min/1.6, p.Y.Max*1.6 // wide enough for a tick, even around one point

	canvas := vgsvg.New(600, 280)
	p.Draw(draw.New(canvas))
	var svg bytes.Buffer
	_, err := canvas.WriteTo(&svg)
	_, element, _ := bytes.Cut(svg.Bytes(), []byte("<svg")) // without the XML prologue
	return template.HTML("<svg" + string(element)), err
}

// roundTicks labels the powers of ten and, if there are few, their doubles and halves.
func roundTicks(low, high float64) (ticks []plot.Tick) {
	for power := math.Floor(math.Log10(low)); power <= math.Log10(high); power++ {
		for _, digit := range []float64{1, 2, 5} {
			if value := digit * math.Pow(10, power); value >= low && value <= high && (digit == 1 || high/low < 300) {
				ticks = append(ticks, plot.Tick{Value: value, Label: fmt.Sprintf("%.*f", int(max(0, -power)), value)})
			}
		}
	}
	return ticks
}
